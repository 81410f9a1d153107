// Command locktrial tells whether a shared filesystem is safe for software that relies on file locks.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// Agents and workers skip the CLI library: they must start fast, and handle signals themselves.
	if role, found := hostRole(os.Args); found {
		os.Exit(int(exitStatusOf(role(), os.Stderr)))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	app := newApp()
	err := app.RunContext(ctx, flagsFirst(app, os.Args))
	stop()
	os.Exit(int(exitStatusOf(err, os.Stderr)))
}

// catchSIGPIPE keeps a closed stdout, as under head(1), from killing the process before it has undone its faults
// and cleaned up.
func catchSIGPIPE() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// secondInterrupt returns a channel that is closed at the second Ctrl-C. Other signals do not count, since a
// supervisor or a closing terminal may send several at once.
func secondInterrupt() <-chan struct{} {
	signals, again := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt)
	go func() {
		<-signals
		<-signals
		close(again)
	}()
	return again
}
