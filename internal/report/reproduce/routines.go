package reproduce

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/fault"
	"locktrial/probes"
	"locktrial/results"
)

const createName = "os.close(os.open('name%d' % n, os.O_RDWR | os.O_CREAT | os.O_EXCL))"

// attempts has what the hosts race for, as Python in which n numbers the race.
var attempts = map[string]string{
	"race-free":             "lock(fds[n])",
	"race-many-files":       "lock(fds[n])",
	"race-many-ranges":      "lock(fd, start=2 * n, length=1)",
	"exclusive-create":      createName,
	"race-create":           createName,
	"race-mkdir":            "os.mkdir('name%d' % n)",
	"race-link":             "os.link(mine[n], 'name%d' % n)",
	"race-rename-noreplace": "libc('renameat2', -100, mine[n].encode(), -100, b'name%d' % n, 1)",
}

// routineFor returns the body for a probe whose calls race or outlast a fault, and so cannot be repeated one by one.
func routineFor(run *results.Run, probe results.Probe) (_ body, found bool) {
	entry := probes.Find(probe.ID)
	is := func(behaviours ...string) bool { return slices.Contains(behaviours, entry.Behaviour) }
	var routine, settings string
	switch {
	case is("contention", "race-hand-over", "journal-through-soak"):
		routine = "count_under_the_lock"
	case is("race-held", "held-through-soak"):
		length := max(20*time.Second, 2*time.Duration(probe.Measures[results.HeldFor]))
		routine, settings = "try_a_held_lock", fmt.Sprintf("SECONDS = %.0f\n", length.Seconds())
	case entry.ManyLocks:
		routine = "hold_many_locks"
	case attempts[entry.Behaviour] != "":
		routine = "race_for_names"
	case is("atomic-rename", "race-rename-over"):
		routine = "read_during_renames"
	case probe.ID == probes.Responsive:
		routine = "time_syncs"
	case entry.BearsOn == topic.Takeover:
		routine = "take_over"
	case entry.BearsOn == topic.Fencing && entry.API == "":
		routine, settings = "write_after_takeover", `WRITTEN = "journal"`+"\n"
	case entry.BearsOn == topic.Fencing:
		routine, settings = "write_after_takeover", `WRITTEN = "fd"`+"\n"
	case entry.BearsOn == topic.Durability:
		// Of these probes, only those of direct writes without a sync are not core.
		direct, onServer := entry.Level != results.Core, !fault.Find(entry.Fault).LosesHolder
		routine, settings = "read_after_the_fault", fmt.Sprintf("DIRECT, ON_SERVER = %s, %s\n", truth(direct), truth(onServer))
	case entry.Fault != "":
		routine, settings = "keep_the_lock", "STABLE = "+truth(entry.API == "")+"\n"
	default:
		return body{}, false
	}
	if attempt := attempts[entry.Behaviour]; attempt != "" {
		settings += "ATTEMPT = " + strconv.Quote(attempt) + "\n"
	}
	b := body{worker: lockFunctions(entry.Subject), method: "the probe's calls race with each other, so this makes the same kind of calls in a loop. A rare fault may take several tries."}
	if f := fault.Find(entry.Fault); entry.Fault != "" {
		machine := map[bool]string{true: "the file server", false: "the first host"}[f.OnServer]
		settings += fmt.Sprintf("MAKE, UNDO = %q, %q\n", fmt.Sprintf(f.Make.Request, machine), fmt.Sprintf(f.Undo.Request, machine))
		b.method = fmt.Sprintf("the first host holds the lock through a %s, which you or the commands of --make and --undo bring about.", f.Kind)
	}
	start := "\nmain = " + routine + "\n"
	b.main = settings + definitions(routinesSource, start) + start
	b.hosts = append(run.HostNames(), "", "")[:2]
	return b, true
}

func truth(value bool) string { return map[bool]string{true: "True", false: "False"}[value] }

// lockFunctions defines lock and unlock for an API. A probe of the filesystem gets fcntl's.
func lockFunctions(api string) string {
	calls := cmp.Or(map[string][2]string{
		"flock": {"fcntl.flock(fd, LOCK_EX if wait else LOCK_EX | LOCK_NB)", "fcntl.flock(fd, LOCK_UN)"},
		"lockf": {"lockf(fd, os.F_LOCK if wait else os.F_TLOCK, start, length)", "lockf(fd, os.F_ULOCK, 0, 0)"},
		"ofd":   {"setlk(fd, F_OFD_SETLKW if wait else F_OFD_SETLK, F_WRLCK, start, length)", "setlk(fd, F_OFD_SETLK, F_UNLCK, 0, 0)"},
	}[api], [2]string{"setlk(fd, F_SETLKW if wait else F_SETLK, F_WRLCK, start, length)", "setlk(fd, F_SETLK, F_UNLCK, 0, 0)"})
	return fmt.Sprintf("\ndef lock(fd: int, wait: bool = False, start: int = 0, length: int = 0) -> None:\n    %s\n\ndef unlock(fd: int) -> None:\n    %s\n", calls[0], calls[1])
}
