package scene

import (
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/results"
)

// Call is a call that has returned.
type Call struct {
	call.Reply
	process *Process
	request call.Request
	step    *Step
}

// Show puts the call in the transcript, if it is not there yet.
func (c Call) Show() Call {
	if c.step == nil {
		name, args := c.request.Describe()
		c.step = c.process.scene.record(c.process, results.Step{Call: name, Args: args, Result: c.Describe(c.request), Duration: c.Took}, c.Began)
	}
	return c
}

// Again puts the call in the transcript once more, after that has been forgotten.
func (c Call) Again() Call {
	c.step = nil
	return c.Show()
}

// Expect fails the script unless something holds of the call.
func (c Call) Expect(holds bool, expected, otherwise string) {
	if !holds {
		c.end(results.Fail, expected, otherwise)
	}
}

// Mark shows the call in the transcript as one that went wrong, and lets the script go on.
func (c Call) Mark(expected string) Call {
	c = c.Show()
	c.process.scene.expected(c.step, expected)
	return c
}

func (c Call) end(status results.Status, expected, summary string) {
	panic(verdict{status, summary, c.Mark(expected).step})
}

// OK ends the script unless the call succeeded. An error of the set-up is not held against the storage.
func (c Call) OK() Call {
	if c.Errno == 0 {
		return c
	}
	name, _ := c.request.Describe()
	summary := fmt.Sprintf("%s on %s gave %s (%v)", name, c.process.Host, call.ErrnoName(c.Errno), c.Errno)
	switch benchmark := c.process.scene.Length != (call.Length{}); {
	case benchmark && c.Is(unix.EINVAL, unix.EOPNOTSUPP, unix.ENOSYS):
		c.end(results.Skipped, "ok", "not offered here: "+summary)
	case c.SetUpFault():
		c.end(results.Inconclusive, "ok", summary+", a fault of the set-up")
	case c.OutOfReach():
		c.end(results.Inconclusive, "ok", summary+": the server was out of reach")
	case c.request.Op == call.Locking:
		c.end(results.Fail, "ok", "locking is broken: "+summary)
	}
	c.end(results.Fail, "ok", summary)
	return c
}

// Is reports whether the call failed with one of the errors.
func (c Call) Is(errnos ...syscall.Errno) bool { return slices.Contains(errnos, c.Errno) }

// SetUpFault reports whether the call's error comes from room, permissions or the host's limits.
func (c Call) SetUpFault() bool {
	makesOrOpens := c.request.Op == call.Open || c.request.Op == call.Mkdir
	return c.Local || c.Is(unix.ENOSPC, unix.EDQUOT, unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.EFBIG) ||
		makesOrOpens && c.Is(unix.EACCES, unix.EPERM, unix.EROFS)
}

// OutOfReach reports whether the call's error says that the server did not answer, as on a soft mount.
// The SMB client gives EAGAIN for that, which only a try for a lock can mean otherwise.
func (c Call) OutOfReach() bool {
	return c.Is(unix.ETIMEDOUT, unix.EHOSTDOWN, unix.EHOSTUNREACH, unix.ENOTCONN, unix.ECONNRESET) ||
		c.Is(unix.EAGAIN) && c.request.Lock.Action != call.Try && c.request.Lock.Action != call.Wait
}

// Granted reports whether a lock call succeeded. An error other than a refusal ends the script.
func (c Call) Granted() bool {
	if c.Refused() {
		return false
	}
	c.OK()
	return true
}

// Conflicts expects a lock call to have been refused.
func (c Call) Conflicts(otherwise string) {
	c = c.Show()
	c.Expect(!c.Granted(), "EAGAIN or EACCES", otherwise)
}

// Holds expects a read to have returned the data.
func (c Call) Holds(data []byte, otherwise string) {
	c.OK().Expect(string(c.Data) == string(data), call.Reply{Data: data}.Describe(c.request), otherwise)
}
