package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"locktrial/internal/distinct"
	"locktrial/internal/proc"
)

// Conclusion is the answer of an inspection.
type Conclusion string

// The conclusions.
const (
	Held          Conclusion = "held" // by a live process
	Free          Conclusion = "free"
	TwoHolders    Conclusion = "two-holders"
	HeldElsewhere Conclusion = "held-elsewhere" // by a host that was not inspected or is dead
	Unknown       Conclusion = "unknown"
)

// Report is what an inspection found.
type Report struct {
	Conclusion Conclusion `json:"conclusion"`
	Summary    string     `json:"summary"`
	// Unseen says what the inspection could not see, and Next what to do.
	Unseen []string `json:"unseen"`
	Next   []string `json:"next"`
	Hosts  []Sight  `json:"hosts"`
}

const neverDelete = "do not delete the lock file: that frees nothing, and lets a second master start"

// holder is a lock that is held, with its host.
type holder struct {
	Use
	on *Sight
}

func (h holder) String() string { return fmt.Sprintf("%s on %s", h.Process, h.on.Name) }

func holdersIn(sights []Sight) []holder {
	var holders []holder
	for i := range sights {
		for _, use := range sights[i].Uses {
			if use.Role == Holds {
				holders = append(holders, holder{use, &sights[i]})
			}
		}
	}
	return holders
}

func sameKernel(a, b *Sight) bool {
	return a == b || a.BootID != "" && a.BootID == b.BootID
}

// rivals reports whether two processes each believe that they have what only one may have.
func rivals(a, b holder) bool {
	if a.File != b.File || !a.Excludes(b.Lock) {
		return false
	}
	if !sameKernel(a.on, b.on) {
		return true
	}
	// Two targets on one kernel can show one lock twice, or two files that merely share a name.
	sameLock := a.on.Device == b.on.Device && a.Inode == b.Inode && a.Lock == b.Lock && a.Fate == b.Fate
	if sameLock || a.PID == b.PID && a.on.Hostname == b.on.Hostname {
		return false
	}
	return a.Inode == b.Inode || a.Fate != "" || b.Fate != ""
}

// inquiry weighs the sights. Its steps go from the worst conclusion to the best, and the first that fits stands.
type inquiry struct {
	Report
	holders      []holder
	queried      bool
	queryCommand string
}

func conclude(sights []Sight, queried bool, queryCommand string) Report {
	q := inquiry{Report{Unseen: []string{}, Next: []string{}, Hosts: sights}, holdersIn(sights), queried, queryCommand}
	_ = q.twoHolders() || q.heldElsewhere() || q.hostFailed() || q.lockGuardsNothing() || q.held() || q.noHolder()
	q.noteUnseen()
	return q.Report
}

func (q *inquiry) settle(conclusion Conclusion, summary string, next ...string) bool {
	q.Conclusion, q.Summary, q.Next = conclusion, summary, append(q.Next, next...)
	return true
}

func (q *inquiry) twoHolders() bool {
	const stop = "stop all but one of them now, and check the store before you trust it"
	for i, a := range q.holders {
		for _, b := range q.holders[i+1:] {
			if rivals(a, b) {
				why, mend := whyTwo(a, b)
				return q.settle(TwoHolders, fmt.Sprintf("%s and %s both hold %q: %s", a, b, a.File, why), stop, mend)
			}
		}
	}
	return false
}

func whyTwo(a, b holder) (why, mend string) {
	for _, h := range []holder{a, b} {
		if h.Fate != "" {
			return fmt.Sprintf("the file that %s locked was %s", h, h.Fate), "find out what removed the lock file, which must never be deleted"
		}
	}
	for _, h := range []holder{a, b} {
		if by := h.on.localBy(h.API); by != "" {
			return fmt.Sprintf("%s keeps %s locks on %s", by, h.API, h.on.Name), "locktrial run on the directory confirms the cause and gives the fix"
		}
	}
	if (a.API == proc.Flock) != (b.API == proc.Flock) && !a.on.sendsFlockAsRange() {
		return "flock and fcntl locks do not exclude each other here", "have both programs use the same kind of lock"
	}
	return "either one has lost its lock and was not told, or the hosts do not share this file's locks",
		`look for "lost" in dmesg on each host, compare their mounts above, and test the directory with locktrial run`
}

func (q *inquiry) heldElsewhere() bool {
	for _, sight := range q.Hosts {
		for _, file := range sight.Files {
			onIt := slices.DeleteFunc(slices.Clone(q.holders), func(h holder) bool { return h.File != file.Name })
			if file.Query != Locked || slices.ContainsFunc(onIt, func(h holder) bool { return h.Fate == "" }) {
				continue
			}
			const others = "inspect every other host that mounts the store"
			if len(onIt) > 0 {
				return q.settle(TwoHolders, fmt.Sprintf("%s holds a file %q that was %s, and a host that was not inspected holds the new one", onIt[0], file.Name, onIt[0].Fate),
					"stop "+onIt[0].String()+" now, and check the store before you trust it", others)
			}
			return q.settle(HeldElsewhere, fmt.Sprintf("%q is locked by a host that was not inspected or is dead", file.Name),
				slices.Concat([]string{others}, sight.findHolder(), []string{neverDelete})...)
		}
	}
	return false
}

func (q *inquiry) hostFailed() bool {
	var failed, hints []string
	for _, sight := range q.Hosts {
		if sight.Problem != "" {
			failed = append(failed, sight.Name)
		}
		if sight.Hint != "" {
			hints = distinct.Append(hints, sight.Hint)
		}
	}
	if len(failed) == 0 {
		return false
	}
	summary := "not all could be seen on " + strings.Join(failed, ", ")
	if len(q.holders) > 0 {
		summary = fmt.Sprintf("%s holds %q, but %s", q.holders[0], q.holders[0].File, summary)
	} else if !q.queried && len(failed) < len(q.Hosts) {
		hints = append(hints, "ask the storage whether the lock is held: "+q.queryCommand)
	}
	return q.settle(Unknown, summary, append(hints, neverDelete)...)
}

// lockGuardsNothing finds a lone holder that would not keep a second one out.
func (q *inquiry) lockGuardsNothing() bool {
	for _, h := range q.holders {
		next := []string{"keep any standby from starting, and inspect every other host that mounts the store"}
		if h.Fate != "" {
			return q.settle(Unknown, fmt.Sprintf("%s holds a file %q that was %s, so a second master can start, or has on a host that was not inspected", h, h.File, h.Fate),
				append(next, "restart "+h.String()+", so that it locks the file that has the name now")...)
		}
		for i := range q.Hosts {
			other := &q.Hosts[i]
			free := slices.ContainsFunc(other.Files, func(file File) bool { return file.Name == h.File && file.Query == Unlocked })
			if free && !sameKernel(h.on, other) && other.shouldSee(h.Lock) {
				why := "it has lost the lock, or the hosts do not share this file's locks"
				if by := cmp.Or(h.on.localBy(h.API), other.localBy(proc.Fcntl)); by != "" {
					why = by + " keeps locks on one host"
				}
				return q.settle(Unknown, fmt.Sprintf("%s holds %q, but to %s it is free, so a second master can start: %s", h, h.File, other.Name, why),
					append(next, "test the directory with locktrial run")...)
			}
		}
	}
	return false
}

func (q *inquiry) held() bool {
	var holds, next []string
	for _, h := range q.holders {
		holds = distinct.Append(holds, fmt.Sprintf("%s holds %q", h, h.File))
		if strings.Contains(h.State, "stop") {
			next = distinct.Append(next, h.String()+" is stopped, and keeps its lock until it is continued or ended")
		}
	}
	if len(holds) == 0 {
		return false
	}
	return q.settle(Held, strings.Join(holds, "; "), append(next, "a standby is right to wait; to fail over, stop the holder", neverDelete)...)
}

func (q *inquiry) noHolder() bool {
	var files, free []string
	for _, sight := range q.Hosts {
		for _, file := range sight.Files {
			files = distinct.Append(files, file.Name)
			if file.Query == Unlocked && sight.localBy(proc.Fcntl) == "" {
				free = distinct.Append(free, strconv.Quote(file.Name))
			}
		}
	}
	switch {
	case len(files) == 0:
		return q.settle(Unknown, "no holder was seen, and there is no lock file at that path, or none of a usual name in that directory",
			"name the lock file itself, and check that the share is mounted")
	case !q.queried:
		return q.settle(Unknown, "no holder was seen, but /proc/locks shows only a host's own", "ask the storage: "+q.queryCommand)
	case len(free) < len(files):
		return q.settle(Unknown, "no holder was seen, and on this mount a query does not reach other hosts", "inspect every host that mounts the store")
	}
	return q.settle(Free, "the storage knows of no lock on "+strings.Join(free, ", "),
		"if a standby still will not start, its lock call fails for another reason: check that its account can write to the file, and watch it with locktrial trace")
}

func (q *inquiry) noteUnseen() {
	for _, sight := range q.Hosts {
		if sight.Problem != "" {
			q.Unseen = append(q.Unseen, sight.Name+": "+sight.Problem)
		}
		if sight.Hidden > 0 {
			q.Unseen = append(q.Unseen, fmt.Sprintf("%s: which files other users have locked on this mount, one of which may be a deleted lock file; --sudo shows them", sight.Name))
		}
		if sight.Confined {
			q.Unseen = append(q.Unseen, sight.Name+": processes outside its container")
		}
		for _, h := range q.holders {
			if by := sight.localBy(h.API); by != "" && q.Conclusion == Held {
				q.Unseen = distinct.Append(q.Unseen, fmt.Sprintf("a second holder on a host that was not inspected, which %s allows", by))
			}
		}
		if slices.ContainsFunc(sight.Files, func(file File) bool { return file.Query == Unlocked }) && q.Conclusion != TwoHolders {
			q.Unseen = distinct.Append(q.Unseen, sight.blindSpots()...)
		}
	}
}
