// Command locktrial tells whether a shared filesystem is safe for software that relies on file locks.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"locktrial/internal/agent"
	"locktrial/internal/worker"
)

func main() {
	// These two are started for every host and lock owner, and have their own ways with signals.
	switch {
	case len(os.Args) > 1 && os.Args[1] == agent.Command:
		os.Exit(int(conclude(agent.Main(), os.Stderr)))
	case len(os.Args) > 1 && os.Args[1] == worker.Command:
		os.Exit(int(conclude(worker.Main(os.Args[2:]), os.Stderr)))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	app := newApp()
	err := app.RunContext(ctx, flagsFirst(app, os.Args))
	stop()
	os.Exit(int(conclude(err, os.Stderr)))
}

// outliveClosedPipes keeps a closed pipe, as after head or an interrupted tee, from ending a command
// before it has undone its faults and cleaned up.
func outliveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
