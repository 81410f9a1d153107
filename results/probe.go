package results

import (
	"slices"
	"strings"
	"time"
)

// Status is how a probe or a benchmark ended. For a trait, Pass means yes and Fail means no.
type Status string

// The statuses. Skipped and Inconclusive give their reason in the summary.
const (
	Pass         Status = "pass"
	Fail         Status = "fail"
	Skipped      Status = "skipped"
	Inconclusive Status = "inconclusive"
)

// Level says what a probe's failure means.
type Level string

// The levels.
const (
	Core     Level = "core"     // the storage is unsafe for those who use that API
	Standard Level = "standard" // it differs from POSIX or Linux in a way that breaks some programs
	Trait    Level = "trait"    // either answer is legal
)

// Measure names a figure that a probe recorded. The name ends in its unit, unless it is a count.
type Measure string

// The measures.
const (
	WakeDelay    Measure = "wake_ns"         // from a release to the waiter's grant
	ReleaseDelay Measure = "release_ns"      // from a release to another host's grant
	VisibleDelay Measure = "visible_ns"      // from a change until another host saw it
	Alignment    Measure = "alignment_bytes" // the smallest that direct I/O accepted
	Takeover     Measure = "takeover_ns"     // from a fault to the standby's grant
	Stall        Measure = "stall_ns"        // the longest that the storage kept a call waiting
	NoticeDelay  Measure = "noticed_ns"      // from a heal until the old holder could know of its loss
	LateWrites   Measure = "late_writes"     // the old holder's writes that were acknowledged, or landed, after a takeover
	NewFileTries Measure = "new_file_tries"  // the old holder's tries to write a new file after a takeover
	FenceHook    Measure = "fence_hook_ns"   // how long the fence hook took, if there was one
	SelfFence    Measure = "self_fence_ns"   // from a fault until the old holder had stopped itself
	Records      Measure = "records"         // acknowledged before a crash
	LostRecords  Measure = "lost_records"    // of those, how many were gone after it
	Trials       Measure = "trials"          // a race's chances to go wrong
	WrongTrials  Measure = "wrong_trials"    // of those, how many did
	HeldFor      Measure = "held_ns"         // how long a soak's lock was held without a break
	Quota        Measure = "quota"           // how many locks the storage granted before it refused more
)

// Probe is the outcome of one probe: the worst of its pairs.
type Probe struct {
	ID       string            `json:"id"`
	Level    Level             `json:"level"`
	Status   Status            `json:"status"`
	Summary  string            `json:"summary"`
	Measures map[Measure]int64 `json:"measures,omitempty"`
	Pairs    []Pair            `json:"pairs,omitempty"`
	// OddHost names the one host, of three or more, that took part in every failure.
	OddHost string `json:"odd_host,omitempty"`
	// Steps is the transcript of the worst pair. A long one keeps only its end.
	Steps []Step `json:"steps,omitempty"`
	// StepsLeftOut counts the steps that were cut from the start of a long transcript.
	StepsLeftOut int `json:"steps_left_out,omitempty"`
	// Calls has the arguments of the calls that led to a failure, so that they can be made again. The last went wrong.
	Calls []Call `json:"calls,omitempty"`
	// Departures has what generated programs found, the worst first. The summary and the transcript are that one's.
	Departures []Departure `json:"departures,omitempty"`
}

// Pair is a probe's outcome for one holder and one contender.
type Pair struct {
	Holder    string `json:"holder"`
	Contender string `json:"contender"`
	Status    Status `json:"status"`
	Summary   string `json:"summary,omitempty"`
}

// Step is one call in a transcript, printed as Call(Args).
type Step struct {
	Host    string `json:"host"`
	Process int    `json:"process"` // numbers a probe's processes from 1
	Call    string `json:"call"`
	Args    string `json:"args,omitempty"`
	// Result is "ok", an errno's name such as "ENOLCK", or what the call returned.
	Result   string        `json:"result"`
	Duration time.Duration `json:"duration_ns"`
	// Expected is set on the step that went wrong.
	Expected string `json:"expected,omitempty"`
	// Repeats counts further calls with the same result, as when polling.
	Repeats int `json:"repeats,omitempty"`
	// Traced is true when every RPC of the call was seen, so that empty RPCs means it sent none.
	Traced bool  `json:"traced,omitempty"`
	RPCs   []RPC `json:"rpcs,omitempty"`
}

// What a step expects of a lock call while another process holds the lock.
const (
	ExpectedRefusal        = "EAGAIN or EACCES"
	ExpectedGrantOrRefusal = "ok, EAGAIN or EACCES"
	ExpectedWait           = "it to wait"
	ExpectedRefusalOrWait  = "it to be refused or to wait"
)

// SecondHolder reports whether the call took a lock that another process held.
func (s Step) SecondHolder() bool {
	// lockf's F_TEST is expected to fail on a held lock too, but takes nothing (lockf(3)).
	takesLock := slices.Contains([]string{"flock", "fcntl", "lockf"}, s.Call) && !strings.HasPrefix(s.Args, "F_TEST")
	return takesLock && s.Result == "ok" && slices.Contains([]string{ExpectedRefusal, ExpectedWait, ExpectedRefusalOrWait}, s.Expected)
}
