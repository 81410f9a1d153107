package scene

import (
	"fmt"
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/results"
)

// Call is a call that has returned.
type Call struct {
	call.Reply
	process *Process
	request call.Request
	step    *Step
	made    *madeCall
}

// Step describes the call as a transcript has it.
func (c Call) Step() results.Step {
	name, args := c.request.Describe()
	return results.Step{Host: c.process.Host, Process: c.process.number, Call: name, Args: args, Result: c.Describe(c.request), Duration: c.Took}
}

// Show puts the call in the transcript, if it is not there yet.
func (c Call) Show() Call {
	if c.step == nil {
		c.step = c.process.scene.record(c.process, c.Step(), c.Began, c.made)
	}
	return c
}

// Again puts the call in the transcript once more, after ClearTranscript.
func (c Call) Again() Call {
	c.step = nil
	return c.Show()
}

// Expect fails the script unless something holds of the call.
func (c Call) Expect(holds bool, expected, otherwise string) {
	if !holds {
		if c.LacksCredentials() {
			c.OK()
		}
		c.end(results.Fail, expected, otherwise)
	}
}

func (c Call) end(status results.Status, expected, summary string) {
	step := c.Show().step
	c.process.scene.expected(step, expected)
	panic(verdict{status, summary, step})
}

// OK ends the script unless the call succeeded.
func (c Call) OK() Call { return c.succeeded("ok") }

// succeeded ends the script if the call gave an error. One of the set-up is not held against the storage.
func (c Call) succeeded(expected string) Call {
	if c.Errno == 0 {
		return c
	}
	name, _ := c.request.Describe()
	summary := fmt.Sprintf("%s on %s gave %s (%v)", name, c.process.Host, linux.ErrnoName(c.Errno), c.Errno)
	switch benchmark := c.process.scene.Length != (call.Length{}); {
	case c.WrongCount != 0:
		c.end(results.Fail, expected, fmt.Sprintf("%s on %s returned an impossible count, %d", name, c.process.Host, c.WrongCount))
	case benchmark && c.Is(linux.EINVAL, linux.EOPNOTSUPP, linux.ENOSYS):
		c.end(results.Skipped, expected, "not offered here: "+summary)
	case c.LacksCredentials():
		c.end(results.Inconclusive, expected, summary+", a fault of the set-up: "+RenewTicket)
	case c.SetUpFault():
		c.end(results.Inconclusive, expected, summary+", a fault of the set-up")
	case c.OutOfReach():
		c.end(results.Inconclusive, expected, summary+": the server was out of reach")
	case c.request.Op == call.Locking:
		c.end(results.Fail, expected, "locking is broken: "+summary)
	}
	c.end(results.Fail, expected, summary)
	return c
}

// Is reports whether the call failed with one of the errors.
func (c Call) Is(errnos ...linux.Errno) bool { return slices.Contains(errnos, c.Errno) }

// NameRefused reports whether a call that creates a name failed as if another had taken it. Some protocols have no EEXIST.
func (c Call) NameRefused() bool { return c.Is(linux.EEXIST, linux.EPERM, linux.EACCES) }

// SetUpFault reports whether the call's error comes from room, permissions, credentials or the host's limits.
func (c Call) SetUpFault() bool {
	makesOrOpens := c.request.Op == call.Open || c.request.Op == call.Mkdir
	return c.Local || c.LacksCredentials() || c.Is(linux.ENOSPC, linux.EDQUOT, linux.EMFILE, linux.ENFILE, linux.ENOMEM, linux.EFBIG) ||
		makesOrOpens && c.Is(linux.EACCES, linux.EPERM, linux.EROFS)
}

// OutOfReach reports whether the call's error says that the server did not answer, as on a soft mount.
// The SMB client gives EAGAIN for that, which only a try for a lock can mean otherwise.
func (c Call) OutOfReach() bool {
	return c.Is(linux.ETIMEDOUT, linux.EHOSTDOWN, linux.EHOSTUNREACH, linux.ENOTCONN, linux.ECONNRESET, linux.ECONNABORTED) ||
		c.Is(linux.EAGAIN) && c.request.Lock.Action != call.Try && c.request.Lock.Action != call.Wait
}

// Granted reports whether a lock call succeeded. An error other than a refusal ends the script.
func (c Call) Granted() bool {
	if c.Refused() {
		return false
	}
	c.succeeded(results.ExpectedGrantOrRefusal)
	return true
}

// Conflicts expects a lock call to have been refused.
func (c Call) Conflicts(otherwise string) {
	c = c.Show()
	c.Expect(!c.Granted(), results.ExpectedRefusal, otherwise)
}

// Holds expects a read to have returned the data.
func (c Call) Holds(data []byte, otherwise string) {
	if c.OK(); c.made != nil && string(c.Data) != string(data) {
		c.made.Data = data
	}
	c.Expect(string(c.Data) == string(data), call.Reply{Data: data}.Describe(c.request), otherwise)
}
