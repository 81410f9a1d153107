// Package inspection defines what locktrial inspect asks a host, and what the host answers.
package inspection

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/results"
)

// Command is the hidden subcommand that answers a Request.
const Command = "inspect-agent"

// Request asks a host for a View.
type Request struct {
	Path string
	// Names are files of a store directory that another host has shown to be locked.
	Names []string
	Query bool
	// User, if set, is the account that makes the calls on the mount.
	User string
	// MountTimeout bounds the calls that touch the mount.
	MountTimeout time.Duration
}

// View is what one host showed.
type View struct {
	results.Host
	Device string `json:"device,omitempty"` // the mount's, as major:minor
	// Problem says why the view is incomplete: the host or its mount did not answer.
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
	// Owner is user:group, by name where the host knows them. Mode is in octal.
	Owner string `json:"owner,omitempty"`
	Mode  string `json:"mode,omitempty"`
	Query Answer `json:"query,omitempty"`
}

// Answer is what F_GETLK said. It is empty when it was not asked, or failed.
type Answer string

// The answers.
const (
	Locked   Answer = "locked"
	Unlocked Answer = "unlocked"
)

// Use describes a process that holds, waits for or has opened a lock file.
type Use struct {
	File      string  `json:"file"`
	Inode     uint64  `json:"inode"`
	Removal   Removal `json:"fate,omitempty"`
	Role      Role    `json:"role"`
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

// Removal says how a file that a process has open lost its name. It is empty if the file still has it.
type Removal string

// The kinds of removal.
const (
	Deleted  Removal = "deleted"
	Replaced Removal = "replaced"
)

// Process describes a process. PID is 0 when the kernel does not say who it is.
type Process struct {
	PID     int    `json:"pid"`
	Command string `json:"command,omitempty"`
	User    string `json:"user,omitempty"`
	State   string `json:"state,omitempty"`
	// CommandLine is quoted for a shell, with the usual forms of passwords masked.
	CommandLine string    `json:"command_line,omitempty"`
	Started     time.Time `json:"started,omitzero"`
	// Service is its systemd unit, or the scope of its container or login.
	Service string `json:"service,omitempty"`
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

// SillyRenamed recognises the name that an NFS client gives a file which it deletes while it is open.
func SillyRenamed(name string) bool {
	digits, found := strings.CutPrefix(filepath.Base(name), ".nfs")
	return found && len(digits) >= 16 && strings.Trim(digits, "0123456789abcdef") == ""
}
