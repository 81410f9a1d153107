package probes_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
)

// A defect makes a fresh layer that is wrong in one way.
type defect func() layer

type (
	condition func(*process, call.Request) bool
	behaviour func(*process, call.Request) call.Reply
)

// when is a defect with no state.
func when(applies condition, instead behaviour) defect {
	return func() layer {
		return layer{call: func(p *process, r call.Request) call.Reply {
			if applies(p, r) {
				return instead(p, r)
			}
			return p.real(r)
		}}
	}
}

func op(wanted call.Op) condition {
	return func(_ *process, r call.Request) bool { return r.Op == wanted }
}

func action(wanted call.Action) condition {
	return func(_ *process, r call.Request) bool { return r.Lock.Action == wanted }
}

func locking(_ *process, r call.Request) bool { return takes(r) }

func onB(also condition) condition {
	return func(p *process, r call.Request) bool { return p.host == 1 && also(p, r) }
}

// through narrows a condition to descriptors that were opened in one mode.
func through(mode call.OpenFlags, also condition) condition {
	return func(p *process, r call.Request) bool {
		p.mu.Lock()
		flags := p.opens[r.File].Flags
		p.mu.Unlock()
		return flags&mode != 0 && also(p, r)
	}
}

func relocking(p *process, r call.Request) bool { return takes(r) && p.holds(r) }

func pretend(*process, call.Request) call.Reply { return call.Reply{} }

func failWith(errno syscall.Errno) behaviour {
	return func(*process, call.Request) call.Reply { return call.Reply{Errno: errno} }
}

func hideError(p *process, r call.Request) call.Reply {
	p.real(r)
	return call.Reply{}
}

func thenDropLocks(of func(caller, other *process) bool) behaviour {
	return func(p *process, r call.Request) call.Reply {
		defer p.world.dropLocks(func(other *process) bool { return of(p, other) })
		return p.real(r)
	}
}

func everybody(_, _ *process) bool { return true }

// misread changes every lock call on its way to the kernel.
func misread(change func(*call.Lock)) defect {
	return when(op(call.Locking), func(p *process, r call.Request) call.Reply {
		change(&r.Lock)
		return p.real(r)
	})
}

// misreports changes what every stat returns.
func misreports(change func(*call.Attributes)) defect {
	return when(op(call.Stat), func(p *process, r call.Request) call.Reply {
		reply := p.real(r)
		change(&reply.Stat)
		return reply
	})
}

func queryingOwnLock(p *process, r call.Request) bool {
	return r.Lock.Action == call.Query && p.holds(r)
}

var (
	locksStayLocal     = when(onB(locking), pretend)
	grantsEverything   = when(locking, pretend)
	refusesEverybody   = when(locking, failWith(syscall.EAGAIN))
	noLockManager      = when(locking, failWith(syscall.ENOLCK))
	neverUnlocks       = when(action(call.Unlock), pretend)
	saysEPERMForEEXIST = when(op(call.Mkdir), func(p *process, r call.Request) call.Reply {
		reply := p.real(r)
		if reply.Errno == syscall.EEXIST {
			reply.Errno = syscall.EPERM
		}
		return reply
	})
	conflictIsEIO = when(locking, func(p *process, r call.Request) call.Reply {
		reply := p.real(r)
		if reply.Refused() {
			reply.Errno = syscall.EIO
		}
		return reply
	})
	// The lock of a file that only its maker has open is cached, and never handed to the server.
	keepsCachedLock = when(func(p *process, r call.Request) bool {
		return takes(r) && strings.HasSuffix(p.path(r), "alone") && p == p.world.processes[0]
	}, pretend)
	anyCloseFreesAll     = when(op(call.Close), thenDropLocks(everybody))
	closeFreesHost       = when(op(call.Close), thenDropLocks(func(caller, other *process) bool { return caller.host == other.host }))
	strangersUnlockFrees = when(func(p *process, r call.Request) bool { return r.Lock.Action == call.Unlock && !p.holds(r) }, thenDropLocks(everybody))
	readersCloseFreesAll = when(through(call.ReadOnly, op(call.Close)), thenDropLocks(everybody))
	renameDropsLocks     = when(op(call.Rename), thenDropLocks(everybody))

	allLocksExclusive = misread(func(l *call.Lock) { l.Type = call.Exclusive })
	allLocksShared    = misread(func(l *call.Lock) { l.Type = call.Shared })
	waitsDoNotBlock   = misread(func(l *call.Lock) { l.Action = call.Action(strings.Replace(string(l.Action), "wait", "try", 1)) })
	ignoresRanges     = misread(func(l *call.Lock) { l.Range = scene.Whole })
	oneByteTooLong    = misread(func(l *call.Lock) { l.Len += min(l.Len, 1) })
	oneByteTooShort   = misread(func(l *call.Lock) { l.Len -= min(l.Len/2, 1) })
	zeroLengthIsAPage = misread(func(l *call.Lock) { l.Len += 4096 * (1 - min(l.Len, 1)) })
	offsetsOf32Bits   = misread(func(l *call.Lock) { l.Start = int64(uint32(l.Start)) })
	ownedByOpenFile   = misread(func(l *call.Lock) { l.API = call.OFD })
	ownedByProcess    = misread(func(l *call.Lock) { l.API = call.Fcntl })
	queryAsksToRead   = when(action(call.Query), func(p *process, r call.Request) call.Reply {
		r.Lock.Type = call.Shared
		return p.real(r)
	})
	queryStopsAtOwnLock = when(queryingOwnLock, pretend)
	queryReportsOwnLock = when(queryingOwnLock, func(_ *process, r call.Request) call.Reply {
		return call.Reply{Conflict: call.Lock{Type: call.Shared, Range: r.Lock.Range}}
	})
	unlockFreesAll = when(action(call.Unlock), func(p *process, r call.Request) call.Reply {
		r.Lock.Range = scene.Whole
		return p.real(r)
	})
	unlockMustMatch = when(func(p *process, r call.Request) bool {
		return r.Lock.Action == call.Unlock && r.Lock.Range != scene.Whole && !p.holds(r)
	}, pretend)

	conflictsWithItself     = when(relocking, failWith(syscall.EACCES))
	conversionIsIgnored     = when(relocking, pretend)
	widerDowngradeIsIgnored = when(func(p *process, r call.Request) bool {
		return takes(r) && p.host == 0 && r.Lock.Type == call.Shared && r.Lock.Range == call.Range{Start: 1}
	}, pretend)
	conversionLetsGo = when(relocking, func(p *process, r call.Request) call.Reply {
		unlock := r
		unlock.Lock.Action = call.Unlock
		p.real(unlock)
		return p.real(r)
	})
	wakesEarly = when(action(call.Wait), pretend)
	neverWakes = when(action(call.Wait), func(*process, call.Request) call.Reply {
		time.Sleep(time.Hour)
		return call.Reply{}
	})
	renameOverOpenFails = when(func(_ *process, r call.Request) bool {
		return r.Op == call.Rename && !strings.HasSuffix(r.Path, "draft0")
	}, failWith(syscall.EACCES))
	readsAreTorn = when(op(call.Read), func(p *process, r call.Request) call.Reply {
		r.Size = 100
		return p.real(r)
	})
	timesDrift = when(op(call.Stat), func(p *process, r call.Request) call.Reply {
		reply := p.real(r)
		reply.Stat.Modified = time.Now().UnixNano()
		return reply
	})
)

// outlivesItsProcess keeps a killed process's locks, and its place among the waiters.
func outlivesItsProcess() layer {
	var waiting sync.WaitGroup
	return layer{
		signal: func(*process, syscall.Signal) bool { return false },
		call: func(p *process, r call.Request) call.Reply {
			switch r.Lock.Action {
			case call.Wait:
				waiting.Add(1)
				defer waiting.Done()
			case call.Unlock:
				defer waiting.Wait()
			}
			return p.real(r)
		},
	}
}

func readLocksOutliveTheirProcess() layer {
	var kept sync.Map
	return layer{call: func(p *process, r call.Request) call.Reply {
		if takes(r) && r.Lock.Type == call.Shared {
			kept.Store(p.path(r), true)
		} else if _, held := kept.Load(p.path(r)); held && takes(r) {
			return call.Reply{Errno: syscall.EAGAIN}
		}
		return p.real(r)
	}}
}

// keepsCachedSize finds nothing beyond the offset of its first read.
func keepsCachedSize() layer {
	first := int64(-1)
	return when(op(call.Read), func(p *process, r call.Request) call.Reply {
		if first < 0 {
			first = r.Offset
		}
		if r.Offset > first {
			return call.Reply{}
		}
		return p.real(r)
	})()
}

func mustBeRenewed() layer {
	return layer{
		call: (*process).real,
		signal: func(p *process, signal syscall.Signal) bool {
			if signal == syscall.SIGSTOP {
				p.world.dropLocks(func(other *process) bool { return other == p })
			}
			return true
		},
	}
}

// expires takes a lock away once it has refused a few tries.
func expires() layer {
	var refusals atomic.Int32
	return layer{call: func(p *process, r call.Request) call.Reply {
		reply := p.real(r)
		if reply.Refused() && refusals.Add(1) == 1 {
			p.world.dropLocks(func(*process) bool { return true })
		}
		return reply
	}}
}

// racy grants every third try that it should refuse.
func racy() layer {
	var refusals atomic.Int32
	return layer{call: func(p *process, r call.Request) call.Reply {
		// Writes are slow, so that somebody meets the holder inside.
		if r.Op == call.Write {
			time.Sleep(20 * time.Millisecond)
		}
		reply := p.real(r)
		if reply.Refused() && refusals.Add(1)%3 == 0 {
			reply.Errno = 0
		}
		return reply
	}}
}

func grantsOneConflict() layer {
	var granted atomic.Bool
	return layer{call: func(p *process, r call.Request) call.Reply {
		reply := p.real(r)
		if reply.Refused() && !granted.Swap(true) {
			reply.Errno = 0
		}
		return reply
	}}
}

// caches answers an operation on a host from its first answer, from the nth time on.
func caches(cached call.Op, from int32) defect {
	return func() layer {
		var answers sync.Map
		var asked atomic.Int32
		return when(op(cached), func(p *process, r call.Request) call.Reply {
			reply, key := p.real(r), fmt.Sprint(p.host, p.path(r))
			if asked.Add(1) < from || r.Fresh {
				answers.Store(key, reply)
				return reply
			}
			old, _ := answers.LoadOrStore(key, reply)
			return old.(call.Reply)
		})()
	}
}

func writesBackOnlyAtSync() layer {
	var dirty []call.Request
	return layer{call: func(p *process, r call.Request) call.Reply {
		switch r.Op {
		case call.Write:
			dirty = append(dirty, r)
			return call.Reply{}
		case call.Fsync:
			for _, write := range dirty {
				p.real(write)
			}
		}
		return p.real(r)
	}}
}

func appendsAtCachedSize() layer {
	var sizes [2]int64
	return layer{call: func(p *process, r call.Request) call.Reply {
		r.Flags &^= call.Appending
		if r.Op == call.Append {
			r.Op, r.Offset = call.Write, sizes[p.host]
			sizes[p.host] += int64(len(r.Data))
		}
		return p.real(r)
	}}
}

func dropsRepeatedTruncations() layer {
	cached := int64(-1)
	return when(op(call.Truncate), func(p *process, r call.Request) call.Reply {
		if r.Size == cached {
			return call.Reply{}
		}
		cached = r.Size
		return p.real(r)
	})()
}

// renameUnlinksFirst leaves the name missing, once, until a reader has looked.
func renameUnlinksFirst() layer {
	missed := make(chan struct{})
	var once sync.Once
	return layer{call: func(p *process, r call.Request) call.Reply {
		if r.Op == call.Rename && strings.HasSuffix(r.Path, "draft5") {
			p.real(call.Request{Op: call.Unlink, Path: r.To})
			<-missed
		}
		reply := p.real(r)
		if r.Op == call.Open && reply.Errno == syscall.ENOENT {
			once.Do(func() { close(missed) })
		}
		return reply
	}}
}

var renameDeletesItsTarget = when(op(call.Rename), func(p *process, r call.Request) call.Reply {
	p.real(call.Request{Op: call.Unlink, Path: r.To})
	return call.Reply{Errno: syscall.EACCES}
})

func opensTheWinners(_ *process, r call.Request) bool {
	return r.Op == call.Open && strings.HasSuffix(r.Path, "key0/file")
}

func hearsOnlyItsOwnHost() layer {
	var madeOne atomic.Bool
	return layer{call: func(p *process, r call.Request) call.Reply {
		if p.host == 1 && r.Flags&call.Create != 0 {
			madeOne.Store(true)
		} else if r.Op == call.Events && !madeOne.Load() {
			return call.Reply{Errno: syscall.EAGAIN}
		}
		return p.real(r)
	}}
}
