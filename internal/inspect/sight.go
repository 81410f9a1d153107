// Package inspect finds out who holds an application's lock, for an incident. It reads /proc and
// calls stat, and opens an application's file only to query it when asked to.
package inspect

import (
	"fmt"
	"time"

	"locktrial/internal/proc"
	"locktrial/results"
)

// request asks a host for one look.
type request struct {
	Path string
	// Names are files of a store directory that another host has shown to be locked.
	Names []string
	Query bool
	// Patience bounds the calls that touch the mount.
	Patience time.Duration
}

// Sight is what one host showed.
type Sight struct {
	results.Host
	Device string `json:"device,omitempty"` // the mount's, as major:minor
	// Problem says why the sight is not whole: the host or its mount did not answer.
	Problem string `json:"problem,omitempty"`
	Hint    string `json:"hint,omitempty"`
	Files   []File `json:"files"`
	Uses    []Use  `json:"processes"`
	// Nearby lists other locked files that may once have been the lock file: those beside it, and
	// deleted ones of its name that a container sees under another path.
	Nearby []string `json:"nearby,omitempty"`
	// Hidden counts locks on the same mount whose files could not be named, for want of privilege.
	Hidden int `json:"hidden_locks,omitempty"`
	// Confined is true in a pid namespace, whose /proc leaves out the rest of the host.
	Confined bool `json:"confined,omitempty"`
}

// File is a lock file as it is now.
type File struct {
	// Name is relative to the store directory. For a target that is a file, it is the base name.
	Name  string `json:"name"`
	Inode uint64 `json:"inode"`
	Query Answer `json:"query,omitempty"`
}

// Answer is what F_GETLK said. It is empty when it was not asked, or failed.
type Answer string

// The answers.
const (
	Locked   Answer = "locked"
	Unlocked Answer = "unlocked"
)

// Use is one process's hold on a lock file, or its wait for it.
type Use struct {
	File      string `json:"file"`
	Inode     uint64 `json:"inode"`
	Fate      Fate   `json:"fate,omitempty"`
	Role      Role   `json:"role"`
	Process   `json:"process"`
	proc.Lock `json:"lock,omitzero"`
}

// Role is what a process does with a file.
type Role string

// The roles.
const (
	Holds  Role = "holds"
	Waits  Role = "waits"
	Shares Role = "shares" // inherited the holder's descriptor, and keeps the lock alive after it
	Opens  Role = "opens"  // has it open and no lock, as a standby may between two tries
)

// Fate is what became of the file that a process opened. It is empty while the file has its name.
type Fate string

// The fates.
const (
	Deleted  Fate = "deleted"
	Replaced Fate = "replaced"
)

// Process describes a process. PID is 0 when the kernel does not say who it is.
type Process struct {
	PID     int    `json:"pid"`
	Command string `json:"command,omitempty"`
	User    string `json:"user,omitempty"`
	State   string `json:"state,omitempty"`
}

func (p Process) String() string {
	switch {
	case p.PID == 0:
		return "an unknown process"
	case p.Command == "":
		return fmt.Sprintf("pid %d", p.PID)
	}
	return fmt.Sprintf("%s (pid %d)", p.Command, p.PID)
}
