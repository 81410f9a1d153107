package watch

import (
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/proc"
)

// This file finds the locks under which a write was made.

// fileLock is a lock, whoever holds it.
type fileLock struct {
	file string
	proc.Lock
}

// findLocks must be called while the holds of that time are still known.
func (c *checker) findLocks(w *writes) {
	w.locks = map[fileLock]bool{}
	for _, file := range slices.Concat(w.Cover.Held, w.Cover.Doubtful) {
		under := c.heldDuring(w, file)
		if len(under) == 0 {
			under = c.inheritedBy(w, file)
		}
		for _, h := range under {
			w.locks[fileLock{file, h.Lock}] = true
			for key, during := range h.doubled {
				if w.mayBeIn(during) {
					w.doubled = distinct.Append(w.doubled, key)
				}
			}
		}
	}
}

func (c *checker) heldDuring(w *writes, file string) (held []*hold) {
	for _, h := range c.holds[file] {
		during := h.From <= w.Last && (!h.Released || w.First <= h.Until)
		if h.on == w.on && during && slices.Contains(w.Cover.Locks[file], h.Lock) {
			held = append(held, h)
		}
	}
	return held
}

// inheritedBy returns the hold, if any, that was found in /proc after a write, and so had lasted unseen through it.
// It does not count if another host got the lock in between: then it kept nobody out.
func (c *checker) inheritedBy(w *writes, file string) []*hold {
	at := slices.IndexFunc(c.holds[file], func(h *hold) bool { return h.on == w.on && h.Earlier && h.From > w.First })
	if at < 0 {
		return nil
	}
	found := c.holds[file][at]
	if slices.ContainsFunc(c.holds[file], func(h *hold) bool {
		return h.on != w.on && w.first <= h.certain.from && h.certain.from < max(w.last, found.certain.from) && c.conflict(found, h)
	}) {
		return nil
	}
	return []*hold{found}
}

// noteDoubled adds to the time in which the older of two holds, which may be this one, was not alone.
func (h *hold) noteDoubled(older *hold, during span) {
	if h.doubled == nil {
		h.doubled = map[time.Duration]span{}
	}
	if known, found := h.doubled[older.certain.from]; found {
		during = span{min(known.from, during.from), max(known.to, during.to)}
	}
	h.doubled[older.certain.from] = during
}

func (w *writes) mayBeIn(during span) bool {
	includes := func(earliest time.Duration) bool { return during.from <= earliest+w.slack && earliest < during.to }
	return during.from < during.to && (includes(w.first) || includes(w.last))
}

// keptApart reports whether two hosts' writes were made under locks that exclude each other.
func (c *checker) keptApart(a, b *writes) bool {
	for ours := range a.locks {
		for theirs := range b.locks {
			if ours.file == theirs.file && c.excludes(ours.Lock, theirs.Lock) {
				return true
			}
		}
	}
	return false
}
