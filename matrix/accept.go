package matrix

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/input"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// GradeAccepted is the grade of a failure that is accepted. Only profiles from Accepting give it.
const GradeAccepted results.Grade = "accepted"

// ForRunFile returns verdicts with conditional in place of accepted, since format 1 gains no grade. The reasons say who accepted what.
func ForRunFile(verdicts []results.Verdict) []results.Verdict {
	verdicts = slices.Clone(verdicts)
	for i := range verdicts {
		v := &verdicts[i]
		v.Reasons = slices.Clone(v.Reasons)
		grades := []*results.Grade{&v.Locking, &v.Failover, &v.Latency}
		for j := range v.Reasons {
			grades = append(grades, &v.Reasons[j].Grade)
		}
		for _, grade := range grades {
			if *grade == GradeAccepted {
				*grade = results.GradeConditional
			}
		}
	}
	return verdicts
}

// Acceptance is a failure that a team lives with.
type Acceptance struct {
	// Probes lists the ids of probes and benchmarks.
	Probes []string `toml:"probes"`
	Reason string   `toml:"reason"`
	Owner  string   `toml:"owner"`
	// Expires is the last day on which it holds. It may be zero.
	Expires input.Date `toml:"expires"`

	expired bool
}

// ReadAcceptances reads a file of accepted failures, as they stand on the given day.
func ReadAcceptances(path string, today time.Time) ([]Acceptance, error) {
	var written struct {
		Accept map[string]Acceptance `toml:"accept"`
	}
	file, err := input.ReadTOML(path, &written)
	if err != nil {
		return nil, err
	}
	var all []Acceptance
	for _, name := range file.Names("accept") {
		key := func(field string) input.TOMLKey { return input.TOMLKey{"accept", name, field} }
		accepted := written.Accept[name]
		switch {
		case len(accepted.Probes) == 0:
			return nil, file.Errorf(key("probes"), `it names no probe or benchmark: add probes = ["..."]`)
		case strings.TrimSpace(accepted.Reason) == "":
			return nil, file.Errorf(key("reason"), `it needs reason = "..." to say why the failure does no harm`)
		case strings.TrimSpace(accepted.Owner) == "":
			return nil, file.Errorf(key("owner"), `it needs owner = "..." to say who answers for it`)
		}
		for _, id := range accepted.Probes {
			if _, known := probes.Find(id); !known {
				return nil, unknownID(file, key("probes"), id)
			} else if slices.ContainsFunc(all, func(earlier Acceptance) bool { return slices.Contains(earlier.Probes, id) }) {
				return nil, file.Errorf(key("probes"), "%s is accepted twice", id)
			}
		}
		accepted.expired = accepted.Expires != "" && string(accepted.Expires) < today.Format(time.DateOnly)
		all = append(all, accepted)
	}
	return all, nil
}

// Accepting returns profiles whose verdicts and outcomes show these failures as accepted.
func (p *Profiles) Accepting(accepted []Acceptance) *Profiles {
	return &Profiles{all: p.all, accepted: accepted}
}

// Accepted returns the acceptance that is in force for an id under the demands, or nil.
func (p *Profiles) Accepted(run *results.Run, demands []Demand, id string) *Acceptance {
	if len(demands) > 0 && p.BearsOn(demands)(id) && showsTwoHolders(run, id) {
		return nil
	}
	return inForce(p.accepted, id)
}

func inForce(accepted []Acceptance, id string) *Acceptance {
	if i := slices.IndexFunc(accepted, func(a Acceptance) bool { return !a.expired && slices.Contains(a.Probes, id) }); i >= 0 {
		return &accepted[i]
	}
	return nil
}

// showsTwoHolders reports whether a probe failed in a way that lets two processes hold one lock, or win one lock file.
// That cannot be accepted for an application which depends on it.
func showsTwoHolders(run *results.Run, id string) bool {
	probe := run.Probe(id)
	if probe == nil || probe.Status != results.Fail {
		return false
	}
	entry, _ := probes.Find(id)
	return twoHolders(*probe) || entry.Race && id != "fs.race-rename-over" ||
		slices.ContainsFunc([]string{"exclusive", "contention", "kept-across-", "held-"}, func(stem string) bool { return strings.HasPrefix(behaviour(id), stem) })
}

func (a Acceptance) String() string {
	text := "accepted by " + a.Owner
	if a.Expires != "" {
		text += " until " + string(a.Expires)
	}
	return text + ": " + strings.TrimSuffix(a.Reason, ".")
}

// reviewAcceptances says what became of each id in the list, so that one which has lapsed is seen. It reports whether any was accepted.
func (p *Profiles) reviewAcceptances(o *Outcome, run *results.Run, demands []Demand) (used bool) {
	for _, accepted := range p.accepted {
		for _, id := range accepted.Probes {
			switch status := p.strictest(run, demands, id); {
			case accepted.expired:
				o.Lapsed = append(o.Lapsed, fmt.Sprintf("the acceptance of %s by %s expired on %s", id, accepted.Owner, accepted.Expires))
			case status == results.Pass:
				o.Lapsed = append(o.Lapsed, fmt.Sprintf("%s no longer fails, so %s can take it off the list of accepted failures", id, accepted.Owner))
			case status != results.Fail || !p.BearsOn(demands)(id):
			case p.Accepted(run, demands, id) == nil:
				o.Lapsed = append(o.Lapsed, fmt.Sprintf("%s cannot be accepted: it lets two hold a lock that the application depends on", id))
			default:
				o.Accepted, used = append(o.Accepted, fmt.Sprintf("%s failed, and is %s", id, accepted)), true
			}
		}
	}
	for _, line := range slices.Concat(o.Accepted, o.Lapsed) {
		o.note(results.Pass, line)
	}
	return used
}

// strictest returns an id's status, which is a failure also if it breaks a limit of a demanded application.
func (p *Profiles) strictest(run *results.Run, demands []Demand, id string) results.Status {
	status := Rule{}.observe(run, id).status
	for _, demand := range demands {
		for _, rule := range p.find(demand.Application).Rules {
			if seen := rule.observe(run, id).status; slices.Contains(rule.Needs, id) && seen.Worse(status) {
				status = seen
			}
		}
	}
	return status
}

func unknownID(file *input.TOMLFile, key input.TOMLKey, id string) error {
	var ids []string
	for _, entry := range probes.All() {
		ids = append(ids, entry.ID)
	}
	return ui.WithHint(file.Errorf(key, "unknown probe or benchmark %q", id), fmt.Sprintf("did you mean %s? locktrial list shows them all", ui.Nearest(id, ids)))
}
