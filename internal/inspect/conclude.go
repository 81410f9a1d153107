package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol/inspection"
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
	Unseen []string          `json:"unseen"`
	Next   []string          `json:"next"`
	Hosts  []inspection.View `json:"hosts"`
}

const neverDelete = "do not delete the lock file: that frees nothing, and lets a second master start"

// holder is a lock that is held, with its host.
type holder struct {
	inspection.Use
	on *inspection.View
}

func (h holder) String() string { return fmt.Sprintf("%s on %s", h.Process, h.on.Name) }

func holdersIn(views []inspection.View) []holder {
	var holders []holder
	for i := range views {
		for _, use := range views[i].Uses {
			if use.Role == inspection.Holds {
				holders = append(holders, holder{use, &views[i]})
			}
		}
	}
	return holders
}

func sameKernel(a, b *inspection.View) bool {
	return a == b || a.BootID != "" && a.BootID == b.BootID
}

// bothHold reports whether two processes hold locks that should exclude each other.
func bothHold(a, b holder) bool {
	if a.File != b.File || !a.Excludes(b.Lock) {
		return false
	}
	if !sameKernel(a.on, b.on) {
		return true
	}
	// Two targets on one kernel can show one lock twice, or two files that merely share a name.
	sameLock := a.on.Device == b.on.Device && a.Inode == b.Inode && a.Lock == b.Lock && a.Removal == b.Removal
	if sameLock || a.PID == b.PID && a.on.Hostname == b.on.Hostname {
		return false
	}
	return a.Inode == b.Inode || a.Removal != "" || b.Removal != ""
}

// analysis draws a conclusion from the hosts' views. Each check returns true if it has settled the conclusion.
// They run from the worst case to the best.
type analysis struct {
	Report
	holders      []holder
	queried      bool
	queryCommand string
}

func conclude(views []inspection.View, queried bool, queryCommand string) Report {
	q := analysis{Report{Unseen: []string{}, Next: []string{}, Hosts: views}, holdersIn(views), queried, queryCommand}
	_ = q.twoHolders() || q.heldElsewhere() || q.hostFailed() || q.lockGuardsNothing() || q.held() || q.noHolder()
	q.noteUnseen()
	return q.Report
}

func (q *analysis) settle(conclusion Conclusion, summary string, next ...string) bool {
	q.Conclusion, q.Summary, q.Next = conclusion, summary, append(q.Next, next...)
	return true
}

func (q *analysis) twoHolders() bool {
	const stop = "stop all but one of them now, and check the store before you trust it"
	for i, a := range q.holders {
		for _, b := range q.holders[i+1:] {
			if bothHold(a, b) {
				why, fix := whyTwo(a, b)
				return q.settle(TwoHolders, fmt.Sprintf("%s and %s both hold %q: %s", a, b, a.File, why), stop, fix)
			}
		}
	}
	return false
}

func whyTwo(a, b holder) (why, fix string) {
	for _, h := range []holder{a, b} {
		if h.Removal != "" {
			return fmt.Sprintf("the file that %s locked was %s", h, h.Removal), "find out what removed the lock file, which must never be deleted"
		}
	}
	for _, h := range []holder{a, b} {
		if by := keptLocalBy(*h.on, h.API); by != "" {
			return fmt.Sprintf("%s keeps %s locks on %s", by, h.API, h.on.Name), "locktrial run on the directory confirms the cause and gives the fix"
		}
	}
	if (a.API == proc.Flock) != (b.API == proc.Flock) && !sendsFlockAsRange(*a.on) {
		return "flock and fcntl locks do not exclude each other here", "have both programs use the same kind of lock"
	}
	return "either one has lost its lock and was not told, or the hosts do not share this file's locks",
		`look for "lost" in dmesg on each host, compare their mounts above, and test the directory with locktrial run`
}

func (q *analysis) heldElsewhere() bool {
	for _, view := range q.Hosts {
		for _, file := range view.Files {
			onIt := slices.DeleteFunc(slices.Clone(q.holders), func(h holder) bool { return h.File != file.Name })
			if file.Query != inspection.Locked || slices.ContainsFunc(onIt, func(h holder) bool { return h.Removal == "" }) {
				continue
			}
			const others = "inspect every other host that mounts the store"
			if len(onIt) > 0 {
				return q.settle(TwoHolders, fmt.Sprintf("%s holds a file %q that was %s, and a host that was not inspected holds the new one", onIt[0], file.Name, onIt[0].Removal),
					"stop "+onIt[0].String()+" now, and check the store before you trust it", others)
			}
			return q.settle(HeldElsewhere, fmt.Sprintf("%q is locked by a host that was not inspected or is dead", file.Name),
				slices.Concat([]string{others}, findHolder(view), []string{neverDelete})...)
		}
	}
	return false
}

func (q *analysis) hostFailed() bool {
	var failed, hints []string
	for _, view := range q.Hosts {
		if view.Problem != "" {
			failed = append(failed, view.Name)
		}
		if view.Hint != "" {
			hints = distinct.Append(hints, view.Hint)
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
func (q *analysis) lockGuardsNothing() bool {
	for _, h := range q.holders {
		next := []string{"keep any standby from starting, and inspect every other host that mounts the store"}
		if h.Removal != "" {
			return q.settle(Unknown, fmt.Sprintf("%s holds a file %q that was %s, so a second master can start, or has on a host that was not inspected", h, h.File, h.Removal),
				append(next, "restart "+h.String()+", so that it locks the file that has the name now")...)
		}
		for i := range q.Hosts {
			other := &q.Hosts[i]
			free := slices.ContainsFunc(other.Files, func(file inspection.File) bool { return file.Name == h.File && file.Query == inspection.Unlocked })
			if free && !sameKernel(h.on, other) && shouldSee(*other, h.Lock) {
				why := "it has lost the lock, or the hosts do not share this file's locks"
				if by := cmp.Or(keptLocalBy(*h.on, h.API), keptLocalBy(*other, proc.Fcntl)); by != "" {
					why = by + " keeps locks on one host"
				}
				return q.settle(Unknown, fmt.Sprintf("%s holds %q, but to %s it is free, so a second master can start: %s", h, h.File, other.Name, why),
					append(next, "test the directory with locktrial run")...)
			}
			if by := keptLocalBy(*other, h.API); by != "" {
				const why = "%s holds %q, but %s keeps %s locks on %s, so a second master can start"
				return q.settle(Unknown, fmt.Sprintf(why, h, h.File, by, h.API, other.Name),
					append(next, "test the directory with locktrial run")...)
			}
		}
	}
	return false
}

func (q *analysis) held() bool {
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

func (q *analysis) noHolder() bool {
	var files, free []string
	for _, view := range q.Hosts {
		for _, file := range view.Files {
			files = distinct.Append(files, file.Name)
			if file.Query == inspection.Unlocked && seesEveryLock(view) {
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
		return q.settle(Unknown, "no holder was seen, and on this mount a query does not show every lock of other hosts",
			"inspect every host that mounts the store")
	}
	return q.settle(Free, "the storage knows of no lock on "+strings.Join(free, ", "),
		"if a standby still will not start, its lock call fails for another reason: check that its account can write to the file, and watch it with locktrial trace")
}

func (q *analysis) noteUnseen() {
	for _, view := range q.Hosts {
		if view.Problem != "" {
			q.Unseen = append(q.Unseen, view.Name+": "+view.Problem)
		}
		if view.Hidden > 0 {
			q.Unseen = append(q.Unseen, fmt.Sprintf("%s: which files other users have locked on this mount, one of which may be a deleted lock file; --sudo shows them", view.Name))
		}
		if view.Confined {
			q.Unseen = append(q.Unseen, view.Name+": processes outside its container")
		}
		if slices.ContainsFunc(view.Files, func(file inspection.File) bool { return file.Query == inspection.Unlocked }) && q.Conclusion != TwoHolders {
			q.Unseen = distinct.Append(q.Unseen, blindSpots(view)...)
		}
	}
}
