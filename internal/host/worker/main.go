package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"locktrial/internal/host/account"
	"locktrial/internal/protocol"
)

// Command is the hidden subcommand that runs Main.
const Command = "worker"

// Args returns the arguments that start a worker, as another account unless identity is nil.
func Args(identity *account.Identity) []string {
	if identity == nil {
		return []string{Command}
	}
	encoded, _ := json.Marshal(identity) // plain numbers
	return []string{Command, string(encoded)}
}

// Main is a worker process, given the arguments that follow Command.
func Main(args []string) error {
	// Only the agent ends a worker. Otherwise a shutdown could free a lock before the coordinator knows of it, and
	// would look like a takeover after a crash.
	signal.Ignore(unix.SIGTERM, unix.SIGHUP, unix.SIGINT)
	if len(args) > 0 {
		if err := setUser(args[0]); err != nil {
			return fmt.Errorf("changing user: %w", err)
		}
	}
	// Requests give the exact modes.
	umask := unix.Umask(0)
	// Some threads may be blocked for good, and there must always be one to read the next request.
	runtime.GOMAXPROCS(4)
	ended := make(chan error, 2)
	go func() { ended <- New(uint32(umask)).Serve(protocol.NewLink(os.Stdin, os.Stdout)) }()
	go func() { ended <- awaitHangUp(os.Stdin) }()
	return <-ended
}

// awaitHangUp notices the end of the input even while Serve is inside a call.
func awaitHangUp(input *os.File) error {
	return retryEINTR(func() error {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(input.Fd()), Events: unix.POLLRDHUP}}, -1)
		return err
	})
}

func setUser(encoded string) error {
	var identity account.Identity
	if err := json.Unmarshal([]byte(encoded), &identity); err != nil {
		return err
	}
	// Package syscall changes every thread. Staying dumpable keeps /proc/self readable.
	return errors.Join(syscall.Setgroups(identity.Groups), syscall.Setgid(identity.GID), syscall.Setuid(identity.UID),
		unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0))
}
