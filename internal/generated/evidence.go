package generated

import (
	"fmt"
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// keptSteps bounds the transcript of a program that could not be shrunk.
const keptSteps = 40

// needs returns the features without which the failure does not come. If it never came again that is unknown, and then
// only its suspects count, since each further feature would excuse some applications.
func (s *shrinker) needs() (needed Features) {
	for i, used := range s.best.used {
		needed |= used.when(s.oneIn > 0 || slices.Contains(s.best.failure.suspects, i))
	}
	return needed
}

// departure returns the failure as the run file has it. What it says of a wait is that of the first play, which waited in full.
func (s *shrinker) departure(first *play) results.Departure {
	p, needs := s.best, s.needs()
	d := results.Departure{Harm: p.failure.harm, Uses: needs.names(), Level: results.Core, OneIn: s.oneIn}
	// A try that blocks loses nothing, and returns once the lock is free.
	if needs.lenient() && d.Harm != results.TwoHolders || d.Harm == results.BlockedTry {
		d.Level = results.Standard
	}
	d.Summary = fmt.Sprintf("%s: %s", d.Harm, p.failure.what)
	if d.Harm == results.StuckLock || d.Harm == results.BlockedTry {
		p.failure.wrong.lasted = first.failure.wrong.lasted
		d.Summary += " for " + ui.Duration(p.failure.wrong.lasted)
	}
	if len(d.Uses) > 0 && !d.Harm.OfNames() {
		d.Summary += ", in a program with " + ui.List(d.Uses)
	}
	switch {
	case s.oneIn == 0:
		d.Summary += "; it did not come again"
	case s.oneIn > 3:
		d.Summary += "; it comes at random"
	}
	d.Summary += fmt.Sprintf(" (program %d of --seed %d)", p.number, p.scene.Seed)
	for _, name := range p.fileNames() {
		if slices.ContainsFunc(p.history, func(e *event) bool { return e.request.Path == name }) {
			d.Files = append(d.Files, name)
		}
	}
	for _, e := range p.leadingUp() {
		d.Steps, d.Calls = append(d.Steps, p.stepOf(e)), append(d.Calls, p.callOf(e))
	}
	d.Steps = d.Steps[max(len(d.Steps)-keptSteps, 0):]
	d.Steps[len(d.Steps)-1].Expected = p.failure.expected
	return d
}

// leadingUp returns the history with the wrong call as its last. Of what followed, only other processes' calls that
// were under way at the same time can have a part.
func (p *play) leadingUp() []*event {
	wrong := p.failure.wrong
	at := slices.Index(p.history, wrong)
	beside := where(p.history[at:], func(e *event) bool {
		return e.group != 0 && e.group == wrong.group && e.process != wrong.process
	})
	return slices.Concat(p.history[:at], beside, []*event{wrong})
}

func (p *play) result(e *event) string {
	switch {
	case e.pending != nil:
		return scene.Waiting
	case e.request.Op == call.Stat && e.Errno == 0, e.request.Op == call.Read && e.Errno == 0 && e != p.failure.wrong,
		e.request.Op == call.Load && e.Errno == 0 && e != p.failure.wrong:
		return "ok"
	}
	return e.Describe(e.request)
}

func (p *play) stepOf(e *event) results.Step {
	step := results.Step{Host: p.hostOf(e.process), Process: e.process + 1, Result: p.result(e), Duration: max(e.Took, e.lasted)}
	step.Call, step.Args = e.request.Describe()
	// A transcript of one descriptor needs no numbers.
	if e.request.File != 0 && slices.ContainsFunc(p.history, func(other *event) bool {
		return other.process == e.process && other.request.File != 0 && other.request.File != e.request.File
	}) {
		step.Args = joinArgs(step.Args, fmt.Sprint("fd", e.request.File))
	}
	if e.request.Op == call.Dup {
		step.Args = joinArgs(step.Args, fmt.Sprint("from fd", e.request.Source))
	}
	if e.at > 0 {
		step.Result = fmt.Sprintf("%s at byte %d", step.Result, e.request.Offset+int64(e.at))
	}
	if e.Refused() && e.times > 1 {
		step.Repeats = int(e.times) - 1
	}
	return step
}

func joinArgs(args, more string) string {
	if args == "" {
		return more
	}
	return args + ", " + more
}

func (p *play) callOf(e *event) results.Call {
	c := scene.CallOf(e.request)
	c.Host, c.Process, c.Result, c.Group, c.Times = p.hostOf(e.process), e.process+1, p.result(e), e.group, e.times
	switch {
	case e.ends:
		c.Name = "return"
	case e.request.Op == opPause:
		c.Pause = e.lasted
	case e.request.Op == opSignal:
		c.Path, c.Flags = "", e.request.Path
	case len(c.Data) > 0:
		c.Data, c.Size = c.Data[:min(len(c.Data), patternSize)], int64(len(c.Data))
	case e == p.failure.wrong:
		c.Data, c.At = e.want, int64(e.at)
	}
	if e == p.failure.wrong {
		c.RepeatedFor = e.lasted
	}
	return c
}
