package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"locktrial/internal/ui"
	"locktrial/results"
)

// exitStatus is also an error: a command returns one when it has already printed its answer.
type exitStatus int

const (
	exitPassed      exitStatus = 0
	exitFailed      exitStatus = 1
	exitUsage       exitStatus = 2
	exitCannotTell  exitStatus = 3
	exitInterrupted exitStatus = 130
)

const exitStatusHelp = `Exit statuses:
  0    everything asked for passed; for an application, go or go on conditions
  1    the storage failed, the answer is no go, or compare found a regression
  2    wrong usage, or an unreadable input file
  3    could not tell: a set-up fault, a lost host, one host only, or something needed was not tested
  130  interrupted; cleaned up, and the partial run saved`

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError marks a mistake in the arguments or in an input file.
type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

// exitStatusOf prints a command's error, and picks the exit status. An unmarked error gives "could not tell", so
// that a bug in locktrial is never taken for a failure of the storage.
func exitStatusOf(err error, stderr io.Writer) exitStatus {
	if err == nil {
		return exitPassed
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	if errors.Is(err, context.Canceled) {
		fmt.Fprintln(stderr, "locktrial: interrupted")
		return exitInterrupted
	}
	complain(stderr, err)
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitCannotTell
}

func complain(stderr io.Writer, err error) {
	fmt.Fprintln(stderr, "locktrial:", ui.SafeLines(err.Error()))
	if hint := ui.Hint(err); hint != "" {
		fmt.Fprintln(stderr, "hint:", ui.SafeLines(hint))
	}
}

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// asUsage marks an error, if there is one, as a mistake in the arguments or in an input file.
func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// exitFor returns what a command returns once it has printed its answer.
func exitFor(status results.Status) error {
	if status == results.Pass {
		return nil
	}
	return exitStatus(status.ExitStatus())
}

// afterOutput returns a command's ending. If some of its output could not be written, that is never a pass.
func afterOutput(c *cli.Context, ending, outputErr error) error {
	if outputErr == nil {
		return ending
	}
	complain(c.App.ErrWriter, outputErr)
	return cmp.Or[error](ending, exitCannotTell)
}
