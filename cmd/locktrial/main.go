// Command locktrial tells whether a shared filesystem is safe for software that relies on file locks.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"locktrial/internal/agent"
)

func main() {
	// Agents and workers are many, and have their own ways with signals.
	if role, found := agent.Role(os.Args); found {
		os.Exit(int(conclude(role(), os.Stderr)))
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
