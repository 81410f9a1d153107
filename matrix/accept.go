package matrix

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/input"
	"locktrial/internal/base/topic"
	"locktrial/probes"
	"locktrial/results"
)

// ReadAcceptances reads a file of accepted failures, as they stand on the given day.
func ReadAcceptances(path string, today time.Time) (all []results.Acceptance, err error) {
	var written struct {
		Accept map[string]struct {
			Probes     []string   `toml:"probes"`
			Reason     string     `toml:"reason"`
			Owner      string     `toml:"owner"`
			NoTakeover bool       `toml:"no_takeover"`
			Expires    input.Date `toml:"expires"`
		} `toml:"accept"`
	}
	file, err := input.ReadTOML(path, &written)
	if err != nil {
		return nil, err
	}
	var listed []string
	for _, name := range file.Names("accept") {
		key := func(field string) input.TOMLKey { return input.TOMLKey{"accept", name, field} }
		table := written.Accept[name]
		switch {
		case len(table.Probes) == 0:
			return nil, file.Errorf(key("probes"), `it names no probe or benchmark: add probes = ["..."]`)
		case strings.TrimSpace(table.Reason) == "":
			return nil, file.Errorf(key("reason"), `it needs reason = "..." to say why the failure does no harm`)
		case strings.TrimSpace(table.Owner) == "":
			return nil, file.Errorf(key("owner"), `it needs owner = "..." to say who answers for it`)
		}
		for _, id := range table.Probes {
			if probes.Find(id).Kind == "" {
				return nil, unknownID(file, key("probes"), id)
			} else if slices.Contains(listed, id) {
				return nil, file.Errorf(key("probes"), "%s is accepted twice", id)
			}
		}
		listed = append(listed, table.Probes...)
		all = append(all, results.Acceptance{
			Probes: distinct.Of(table.Probes), Reason: table.Reason, Owner: table.Owner, NoTakeover: table.NoTakeover,
			Expires: string(table.Expires),
		}.On(today))
	}
	return all, nil
}

// acceptance says who accepts an id's result and why, or returns "". Relied says that an application depends on it.
func (in inquiry) acceptance(id string, relied bool) string {
	for _, accepted := range in.Question.Accepted {
		if accepted.Expired || !slices.Contains(accepted.Probes, id) || in.refusal(accepted, id, relied) != "" {
			continue
		}
		by := "accepted by " + accepted.Owner
		if accepted.Expires != "" {
			by += " until " + accepted.Expires
		}
		return detailed(by, accepted.Reason)
	}
	return ""
}

// refusal says why an acceptance that lists an id does not cover the way in which it failed, or returns "".
func (in inquiry) refusal(accepted results.Acceptance, id string, relied bool) string {
	probe := in.Run.Probe(id)
	switch {
	case failedBenchmark(in.Run, id):
		return "a call failed, and only a benchmark's speed can be accepted"
	case probe == nil || probe.Status != results.Fail:
	case probes.Find(id).BearsOn == topic.Takeover && !accepted.NoTakeover:
		return "the standby never took over. To accept that too, add no_takeover = true"
	case relied && breaksExclusion(*probe):
		return "it lets two hold a lock that the application depends on"
	case relied && probe.Measures[results.LateWrites] > 0:
		return "it shows two writers. If something stops the old master, declare that with --external-fencing"
	}
	return ""
}

// Acceptance says who accepts the failure of a probe or a benchmark, or returns "".
func (a Answer) Acceptance(id string) string { return a.acceptance(id, a.reliesOn(id)) }

func (in inquiry) reliesOn(id string) bool { return len(in.Demands) > 0 && in.DependsOn(id) }

// reviewAcceptances returns a reason for each id in the list, so that one which no longer applies is seen.
func (in inquiry) reviewAcceptances() (reasons []reason) {
	for _, accepted := range in.Question.Accepted {
		for _, id := range accepted.Probes {
			found := reason{kind: lapsed, Reason: results.Reason{Grade: results.GradePass}}
			refusal := in.refusal(accepted, id, in.reliesOn(id))
			switch status := in.strictest(id); {
			case accepted.Expired:
				found.Text = fmt.Sprintf("the acceptance of %s by %s expired on %s", id, accepted.Owner, accepted.Expires)
			case status == results.Pass:
				found.Text = fmt.Sprintf("%s no longer fails, so %s can take it off the list of accepted failures", id, accepted.Owner)
			case status != results.Fail || !in.DependsOn(id):
				continue
			case refusal != "":
				found.Text = id + " cannot be accepted: " + refusal
			default:
				found.kind, found.Grade = acceptedFailure, results.GradeAccepted
				found.Text = id + " failed, and is " + in.acceptance(id, false)
			}
			reasons = append(reasons, found)
		}
	}
	return reasons
}

// strictest returns an id's status, which is a failure also if it breaks a limit of an application that is named.
func (in inquiry) strictest(id string) results.Status {
	status := observe(in.Run, results.Rule{}, id).status
	for _, rule := range in.Demands.rules() {
		if slices.Contains(rule.Needs, id) {
			status = results.Worst(status, observe(in.Run, rule, id).status)
		}
	}
	return status
}
