package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"locktrial/internal/wire"
)

// Command is the hidden subcommand that runs Main.
const Command = "worker"

// Identity is an account that workers run as.
type Identity struct {
	UID, GID int
	Groups   []int
}

// Args returns the arguments that start a worker, as another account unless identity is nil.
func Args(identity *Identity) []string {
	if identity == nil {
		return []string{Command}
	}
	encoded, _ := json.Marshal(identity) // plain numbers
	return []string{Command, string(encoded)}
}

// Main is a worker process, given the arguments that follow Command.
func Main(args []string) error {
	// Only the agent ends a worker. Otherwise a shutdown could free a lock before the coordinator
	// has heard of it, and pass for a takeover after a crash.
	signal.Ignore(unix.SIGTERM, unix.SIGHUP, unix.SIGINT)
	if len(args) > 0 {
		if err := become(args[0]); err != nil {
			return fmt.Errorf("changing user: %w", err)
		}
	}
	// Requests give the exact modes.
	umask := unix.Umask(0)
	// Reading through the poller leaves this thread free to make the call at once.
	if err := unix.SetNonblock(0, true); err != nil {
		return err
	}
	return New(uint32(umask)).Serve(wire.NewLink(os.NewFile(0, "stdin"), os.Stdout))
}

func become(encoded string) error {
	var identity Identity
	if err := json.Unmarshal([]byte(encoded), &identity); err != nil {
		return err
	}
	// Package syscall changes every thread. Staying dumpable keeps /proc/self readable.
	return errors.Join(syscall.Setgroups(identity.Groups), syscall.Setgid(identity.GID), syscall.Setuid(identity.UID),
		unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0))
}
