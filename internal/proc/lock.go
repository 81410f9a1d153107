package proc

import "math"

// Lock is a lock or a request for one. Mode is empty, and the range unknown, for a wait at the server.
type Lock struct {
	API  API  `json:"api"`
	Mode Mode `json:"mode,omitempty"`
	// Length 0 means to the end of the file and beyond.
	Start  int64 `json:"start"`
	Length int64 `json:"length"`
}

// API is a family of locks. The kernel records lockf as fcntl.
type API string

// The families.
const (
	Flock API = "flock"
	Fcntl API = "fcntl"
	OFD   API = "ofd"
)

// Mode says whether a lock is shared.
type Mode string

// The modes.
const (
	Read  Mode = "read"
	Write Mode = "write"
)

func (l Lock) last() int64 {
	if l.Length == 0 {
		return math.MaxInt64
	}
	return l.Start + l.Length - 1
}

// Excludes reports whether working locks would keep two holders of these apart.
func (l Lock) Excludes(other Lock) bool {
	return (l.Mode == Write || other.Mode == Write) && l.Start <= other.last() && other.Start <= l.last()
}
