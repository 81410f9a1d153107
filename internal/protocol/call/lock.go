package call

import "fmt"

// API is a way to lock a file.
type API string

// The lock APIs.
const (
	Flock API = "flock"
	Fcntl API = "fcntl"
	Lockf API = "lockf"
	OFD   API = "ofd"
)

// Action is what a lock call does.
type Action string

// The actions.
const (
	Try    Action = "try"
	Wait   Action = "wait"
	Unlock Action = "unlock"
	Query  Action = "query"
)

// LockType says whether a lock is shared.
type LockType string

// The lock types.
const (
	Shared    LockType = "F_RDLCK"
	Exclusive LockType = "F_WRLCK"
)

// Range is a span of bytes. A length of 0 runs to infinity, so the zero Range is the whole file.
type Range struct {
	Start int64
	Len   int64
}

func (r Range) String() string { return fmt.Sprintf("%d+%d", r.Start, r.Len) }

// Lock is one lock call.
type Lock struct {
	API    API
	Action Action
	Type   LockType
	Range
}
