package proc

import (
	"fmt"
	"math"
)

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

// Overlaps reports whether the ranges have a byte in common.
func (l Lock) Overlaps(other Lock) bool { return l.Start <= other.last() && other.Start <= l.last() }

// Excludes reports whether working locks would keep two holders of these apart.
func (l Lock) Excludes(other Lock) bool {
	return (l.Mode == Write || other.Mode == Write) && l.Overlaps(other)
}

// Without returns what is left of the lock when an overlapping range is taken out of it: up to two parts.
func (l Lock) Without(other Lock) (parts []Lock) {
	if l.Start < other.Start {
		parts = append(parts, Lock{l.API, l.Mode, l.Start, other.Start - l.Start})
	}
	if other.last() < l.last() {
		after := Lock{API: l.API, Mode: l.Mode, Start: other.last() + 1}
		if l.Length != 0 {
			after.Length = l.last() - other.last()
		}
		parts = append(parts, after)
	}
	return parts
}

// Describe gives the API, and the mode and range where they are known.
func (l Lock) Describe() string {
	switch {
	case l.API == "":
		return "no lock"
	case l.Mode == "":
		return string(l.API)
	case l.Start == 0 && l.Length == 0:
		return fmt.Sprintf("%s %s, whole file", l.API, l.Mode)
	}
	return fmt.Sprintf("%s %s, %d+%d", l.API, l.Mode, l.Start, l.Length)
}
