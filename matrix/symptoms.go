package matrix

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"locktrial/internal/race"
	"locktrial/probes"
	"locktrial/results"
)

// symptom is something that the evidence of a failure may show.
type symptom func(failure) bool

func (s symptom) and(other symptom) symptom { return func(f failure) bool { return s(f) && other(f) } }

// symptomTerm returns the symptom that a term of a cause's shows stands for, or nil.
func symptomTerm(name string, values []string) func(failure) bool {
	if values == nil {
		return namedSymptoms[name]
	}
	switch name {
	case "returned":
		return returned(values...)
	case "calls":
		return calls(values...)
	case "says":
		return says(values...)
	case "api":
		return func(f failure) bool { return slices.Contains(values, string(f.entry.API)) }
	}
	return nil
}

var namedSymptoms = map[string]symptom{
	"lock-call": lockCall, "hung": hung, "not-woken": notWoken, "silent": silent, "no-error": noError,
	"kept-local": keptLocal, "stale-read": staleRead, "denied": denied, "lost-state": lostState,
	"open-sent-no-rpc": openSentNoRPC, "holder-sent-no-rpc": holderSentNoRPC, "holder-traced": holderTraced,
	"race-stuck": says(race.Stuck), "race-not-woken": says(race.NotWoken), "race-stale-read": says(race.StaleRead),
	"two-holders": harmed(results.TwoHolders), "two-winners": harmed(results.TwoWinners), "no-winner": harmed(results.NoWinner),
	"wrong-data": harmed(results.WrongData), "stuck-lock": harmed(results.StuckLock), "blocked-try": harmed(results.BlockedTry),

	"granted":        func(f failure) bool { return f.wrong.Result == "ok" },
	"at-random":      func(f failure) bool { return race.AtRandom(f.Probe) },
	"slow":           func(f failure) bool { return recordsStall(f.entry) || f.wrong.Duration >= time.Second },
	"stalled":        func(f failure) bool { return f.Measures[results.Stall] > 0 },
	"different-uids": func(f failure) bool { return len(uids(f.run)) > 1 },
	"fence-hook":     func(f failure) bool { return byHook(f.Probe) },
	"self-fence":     func(f failure) bool { return byItself(f.Probe) },
}

// lostState holds if two hosts have one NFSv4 client name, and the failure can come of that: a client whose state was
// wiped loses its locks and its open files, and spends its time on recovery.
func lostState(f failure) bool {
	aboutHeldLocks := f.entry.Kind == probes.Lock || recordsStall(f.entry) || f.ID == probes.Responsive
	return len(duplicateClients(f.run)) > 0 && (aboutHeldLocks || hung(f) || returned("EIO", "EBADF", "ENOLCK", "EREMOTEIO")(f))
}

var errnoName = regexp.MustCompile(`\bE[A-Z]{2,}\b`)

// errno returns the error of the call that went wrong, or "". Without a transcript, the summary has it.
func (f failure) errno() string {
	if f.wrong.Result == "" {
		return errnoName.FindString(f.Summary)
	} else if errnoName.FindString(f.wrong.Result) == f.wrong.Result {
		return f.wrong.Result
	}
	return ""
}

func returned(errnos ...string) symptom {
	return func(f failure) bool { return slices.Contains(errnos, f.errno()) }
}

func calls(names ...string) symptom {
	return func(f failure) bool { return slices.Contains(names, f.wrong.Call) }
}

var (
	// Release 0.1.0 names all the calls of a batch, as in "open or flock".
	lockCall symptom = func(f failure) bool {
		return slices.ContainsFunc(strings.Split(f.wrong.Call, " or "), among([]string{"flock", "fcntl", "lockf"}))
	}
	// hung holds if a call that has nothing to wait for did not return.
	hung symptom = func(f failure) bool {
		return f.wrong.Result == "waiting" && strings.Contains(f.Summary, "did not return") && len(f.Departures) == 0
	}
	// notWoken holds if a blocking lock call did not return after the release.
	notWoken symptom = func(f failure) bool {
		return f.wrong.Result == "waiting" && !strings.Contains(f.Summary, "did not return")
	}
	// silent holds if the call returned, and gave a wrong answer rather than an error. A refusal is an answer.
	silent symptom = func(f failure) bool {
		return f.wrong.Result != "waiting" && (f.errno() == "" || returned("EAGAIN", "EACCES")(f))
	}
	// noError holds if the call succeeded with a wrong result, such as a second lock or stale data.
	noError symptom = func(f failure) bool { return f.wrong.Result != "waiting" && f.errno() == "" }
	// keptLocal holds if a lock was wrongly granted, and the trace does not show that the server granted it.
	keptLocal = noError.and(func(f failure) bool {
		return !slices.ContainsFunc(f.wrong.RPCs, func(rpc results.RPC) bool { return rpc.Procedure == "LOCK" })
	})
	// staleRead holds if what went wrong was the data of a read.
	staleRead = noError.and(calls("pread", "load", ""))
	denied    = returned("EPERM", "EACCES").and(func(f failure) bool { return !lockCall(f) || f.entry.API == "" })
)

// afterCallWithoutRPC holds if the trace shows that the call before the wrong one has this name, and sent no RPC.
func (f failure) afterCallWithoutRPC(name string) bool {
	before := f.stepBefore()
	return before.Call == name && before.Traced && len(before.RPCs) == 0
}

// stepBefore returns the step before the wrong one, or an empty step if there is none.
func (f failure) stepBefore() results.Step {
	if i := slices.IndexFunc(f.Steps, func(step results.Step) bool { return step.Expected != "" }); i > 0 {
		return f.Steps[i-1]
	}
	return results.Step{}
}

func openSentNoRPC(f failure) bool { return staleRead(f) && f.afterCallWithoutRPC("open") }

// holderSentNoRPC holds if a lock was granted to a second host, and the first had never told the server of its own.
func holderSentNoRPC(f failure) bool { return noError(f) && f.afterCallWithoutRPC(f.wrong.Call) }

// holderTraced holds if the trace covers the call before the wrong one.
func holderTraced(f failure) bool { return f.stepBefore().Traced }

func harmed(harm results.Harm) symptom {
	return func(f failure) bool { return len(f.Departures) > 0 && f.Departures[0].Harm == harm }
}

func says(phrases ...string) symptom {
	return func(f failure) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(f.Summary, phrase) })
	}
}

// involves reports whether a host took part in the failure.
func (f failure) involves(host results.Host) bool {
	failed := where(f.Pairs, func(p results.Pair) bool { return p.Status == results.Fail })
	return len(failed) == 0 || slices.ContainsFunc(failed, func(p results.Pair) bool { return p.Holder == host.Name || p.Contender == host.Name })
}
