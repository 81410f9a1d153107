package activity

import (
	"time"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/host/holders"
)

const (
	mappedGap = "%s can write to %s through a shared mapping, and such writes are not seen"
	// mostRequests is how many requests of one io_submit are traced: MOST_IOCBS in bpf/c/file_call.h.
	mostRequests = 16
	// lookAgain is how often a process that uses the store is looked at for an io_uring.
	lookAgain = 10 * time.Second
)

// noteUnseen makes a gap of a call which shows that its program can change the store in a way that is not traced.
func (s *Session) noteUnseen(call bpf.FileCall) {
	name := call.Process.Name
	switch {
	case call.Syscall == "exit":
		delete(s.users, call.Process.PID)
	case call.Operation == bpf.NamingInRing:
		user := s.userOf(call)
		user.hidesCalls = true
		s.judgeUser(user, name)
	case call.Error != "":
	case call.Operation == bpf.Mapping && call.Flags&unix.MAP_SHARED != 0 &&
		call.OpenFlags&unix.O_ACCMODE == unix.O_RDWR:
		// mprotect can make any such mapping writable.
		s.tally.gap(mappedGap, name, call.File)
	case call.Operation == bpf.Calling32Bit:
		s.tally.gap("%s is a 32-bit program, whose locks and writes are not seen", name)
	case call.Syscall == "io_submit" && call.Arguments[1] > mostRequests:
		s.tally.gap("%s submits more than %d requests at once, and the rest are not seen", name, mostRequests)
	}
	if call.File == "" {
		return
	}
	s.programNamed(name).usesStore = true
	user := s.userOf(call)
	if user.usesStore = true; !s.seesIOUring && call.Start > user.nextLook {
		user.nextLook, user.hidesCalls = call.Start+lookAgain, holders.HasIOUring(call.Process.PID)
	}
	s.judgeUser(user, name)
}

func (s *Session) noteLockOutside(call bpf.FileCall) {
	user := s.userOf(call)
	user.lockedOutside = call.Base
	s.judgeUser(user, call.Process.Name)
}

// user is what is known of a process until it exits.
type user struct {
	// hidesCalls says that it makes requests through io_uring whose files are not seen.
	usesStore, hidesCalls bool
	nextLook              time.Duration
	// lockedOutside is a file of the share that it has locked, and that is not in the store.
	lockedOutside string
}

func (s *Session) userOf(call bpf.FileCall) *user {
	if len(s.users) == mostItems {
		clear(s.users)
	}
	if s.users[call.Process.PID] == nil {
		s.users[call.Process.PID] = &user{}
	}
	return s.users[call.Process.PID]
}

func (s *Session) judgeUser(user *user, name string) {
	if user.usesStore && user.hidesCalls {
		s.tally.gap("%s uses io_uring in a way that this kernel does not show", name)
	}
	if user.usesStore && user.lockedOutside != "" {
		s.tally.gap("%s also locks %s, which is outside this directory: name one that holds it too", name, user.lockedOutside)
	}
}

// program is what the processes of one name have done.
type program struct{ usesStore, usesOtherProtocol bool }

func (s *Session) programNamed(name string) *program {
	if s.programs[name] == nil {
		if len(s.programs) == mostItems {
			clear(s.programs)
		}
		s.programs[name] = &program{}
	}
	return s.programs[name]
}

// judgePrograms makes a gap of what may be a second instance. A filer can have another name and address for each
// protocol, so nothing shows that the other share is not the store's.
func (s *Session) judgePrograms() {
	for _, held := range s.locks.Held() {
		s.programNamed(held.Name).usesStore = true
	}
	for name, p := range s.programs {
		if p.usesStore && p.usesOtherProtocol {
			s.tally.gap("%s also uses a share over another protocol: name the directory on that mount, if it shows the store", name)
			p.usesOtherProtocol = false
		}
	}
}
