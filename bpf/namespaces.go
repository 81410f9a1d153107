package bpf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pidNamespace identifies this process's pid namespace, or returns zeros for the initial one.
func pidNamespace() (unix.Stat_t, error) {
	const initialInode = 0xEFFFFFFC // PROC_PID_INIT_INO
	var namespace unix.Stat_t
	if err := unix.Stat("/proc/self/ns/pid", &namespace); err != nil {
		return namespace, fmt.Errorf("cannot tell which pid namespace this is: /proc/self/ns/pid: %w", err)
	}
	if namespace.Ino == initialInode {
		return unix.Stat_t{}, nil
	}
	return namespace, nil
}

// clockOffset is how far this process's time namespace has moved CLOCK_MONOTONIC.
func clockOffset() (time.Duration, error) {
	text, err := os.ReadFile("/proc/self/timens_offsets")
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil // this kernel has no time namespaces
	} else if err != nil {
		return 0, err
	}
	var seconds, nanoseconds time.Duration
	if _, err := fmt.Sscanf(string(text), "monotonic %d %d", &seconds, &nanoseconds); err != nil {
		return 0, fmt.Errorf("/proc/self/timens_offsets: %w", err)
	}
	return seconds*time.Second + nanoseconds, nil
}
