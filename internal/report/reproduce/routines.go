package reproduce

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/fault"
	"locktrial/probes"
	"locktrial/results"
)

const (
	createName = "os.close(os.open('name%d' % n, os.O_RDWR | os.O_CREAT | os.O_EXCL))"
	mkdirName  = "os.mkdir('name%d' % n)"
	linkName   = "os.link(mine[n], 'name%d' % n)"
)

// attempts has what the hosts race for, as Python in which n numbers the race.
var attempts = map[string]string{
	"race-free":             "lock(fds[n], shared=shared)",
	"race-many-files":       "lock(fds[n])",
	"race-many-ranges":      "lock(fd, start=2 * n, length=1)",
	"race-create":           createName,
	"race-mkdir":            mkdirName,
	"race-link":             linkName,
	"race-rename-noreplace": "libc('renameat2', -100, mine[n].encode(), -100, b'name%d' % n, 1)",
}

// attemptOf returns what the hosts raced for, or "". Two probes race with three calls, and end at the
// one that went wrong. The renames of fs.loser-errno come one after the other, and are no race.
func attemptOf(probe results.Probe) string {
	behaviour := probes.Find(probe.ID).Behaviour
	if behaviour != "exclusive-create" && behaviour != "loser-errno" {
		return attempts[behaviour]
	} else if slices.ContainsFunc(probe.Calls, func(c results.Call) bool { return c.Path == probes.ClaimedFile }) {
		return ""
	}
	attempt := createName
	for _, step := range probe.Steps {
		if step.Expected != "" {
			attempt = cmp.Or(map[string]string{"mkdir": mkdirName, "link": linkName}[step.Call], createName)
		}
	}
	return attempt
}

// routineFor returns the body for a probe whose calls race or outlast a fault, and so cannot be repeated one by one.
func routineFor(run *results.Run, probe results.Probe) (_ body, found bool) {
	entry := probes.Find(probe.ID)
	is := func(behaviours ...string) bool { return slices.Contains(behaviours, entry.Behaviour) }
	var routine, settings string
	switch {
	case is("contention"):
		routine, settings = "count_under_the_lock", length(probe, raceTime, 5000)
	case is("atomic-append"):
		routine = "append_without_a_lock"
	case is("journal-through-soak"):
		routine, settings = "read_back_a_journal", length(probe, 3*raceTime, 5000)
	case is("race-hand-over"):
		routine, settings = "hand_locks_over", length(probe, raceTime, 20_000)
	case is("race-held"):
		routine, settings = "try_a_held_lock", length(probe, raceTime, 100_000)
	case is("held-through-soak"):
		heldFor := time.Duration(probe.Measures[results.HeldFor])
		routine, settings = "try_a_held_lock", length(probe, max(raceTime, 2*heldFor), math.MaxInt64)
	case entry.ManyLocks:
		routine, settings = "hold_many_locks", fmt.Sprintf("COUNT = %d\n", cmp.Or(probe.Measures[results.Trials], 1250))
	case attemptOf(probe) != "":
		routine, settings = "race_for_names", length(probe, raceTime, 5000)+"ONLY_EEXIST = "+truth(is("loser-errno"))+"\n"
	case is("atomic-rename", "race-rename-over"):
		routine, settings = "read_during_renames", length(probe, raceTime, 5000)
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
	if attempt := attemptOf(probe); attempt != "" {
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
	if involved := hostsOf(run, probe); entry.Fault == "" && len(involved) >= 2 {
		b.hosts = involved[len(involved)-2:]
	}
	return b, true
}

// raceTime is how long a script races, unless it has enough trials sooner.
const raceTime = 20 * time.Second

// length says when a script's race ends. However slow the storage, it makes ten times the trials that one fault
// took in the run.
func length(probe results.Probe, most time.Duration, enough int64) string {
	fewest := 10 * probe.Measures[results.Trials] / max(probe.Measures[results.WrongTrials], 1)
	return fmt.Sprintf("SECONDS, ENOUGH, FEWEST = %.0f, %d, %d\n", most.Seconds(), enough, fewest)
}

// hostsOf returns the hosts that have a part in a failure, since in a run of many only some may have the fault.
func hostsOf(run *results.Run, probe results.Probe) []string {
	return slices.DeleteFunc(run.HostNames(), func(name string) bool {
		return !slices.ContainsFunc(probe.Steps, func(step results.Step) bool { return step.Host == name })
	})
}

func truth(value bool) string { return map[bool]string{true: "True", false: "False"}[value] }

// lockFunctions defines lock, unlock and query for an API. A probe of the filesystem gets fcntl's.
// lockf has no shared lock, and takes an exclusive one in its place.
func lockFunctions(api string) string {
	const kind = "F_RDLCK if shared else F_WRLCK"
	record := func(prefix string) [3]string {
		return [3]string{
			fmt.Sprintf("setlk(fd, %sSETLKW if wait else %[1]sSETLK, %s, start, length)", prefix, kind),
			fmt.Sprintf("setlk(fd, %sSETLK, F_UNLCK, 0, 0)", prefix),
			fmt.Sprintf("setlk(fd, %sGETLK, F_WRLCK, 0, 0)", prefix),
		}
	}
	calls := cmp.Or(map[string][3]string{
		"flock": {
			"fcntl.flock(fd, (LOCK_SH if shared else LOCK_EX) | (0 if wait else LOCK_NB))",
			"fcntl.flock(fd, LOCK_UN)",
			"pass  # flock has no query",
		},
		"lockf": {
			"lockf(fd, os.F_LOCK if wait else os.F_TLOCK, start, length)",
			"lockf(fd, os.F_ULOCK, 0, 0)",
			"lockf(fd, os.F_TEST, 0, 0)",
		},
		"ofd": record("F_OFD_"),
	}[api], record("F_"))
	return fmt.Sprintf(`
def lock(fd: int, wait: bool = False, start: int = 0, length: int = 0, shared: bool = False) -> None:
    %s

def unlock(fd: int) -> None:
    %s

def query(fd: int) -> None:
    %s
`, calls[0], calls[1], calls[2])
}
