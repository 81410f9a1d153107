package matrix

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/results"
)

// WithLimits returns profiles in which the demanded applications also have the operator's limits, as rules.
// It refuses a limit that no demand would judge.
func (p *Profiles) WithLimits(demands []Demand, limits results.Limits) (*Profiles, error) {
	limited := *p
	limited.all = slices.Clone(p.all)
	judged := map[string]bool{}
	for _, demand := range demands {
		profile := limited.find(demand.Application)
		profile.Rules = slices.Clone(profile.Rules)
		for _, rule := range profile.rulesFor(limits) {
			if len(rule.Needs) > 0 && (demand.Aspect == "" || demand.Aspect == rule.Aspect) {
				profile.setRule(rule)
				judged[rule.Name] = true
			}
		}
	}
	for _, rule := range new(Profile).rulesFor(limits) {
		if !judged[rule.Name] {
			return nil, ui.WithHint(fmt.Errorf("%s limits nothing that was asked about", rule.Name),
				"a limit needs --for: that on the takeover the failover of an application with a standby, and the others its latency")
		}
	}
	return &limited, nil
}

// rulesFor returns a rule for each limit, on the probes and the benchmark that stand for this application. It is named after its flag.
func (p *Profile) rulesFor(limits results.Limits) (rules []Rule) {
	add := func(rule Rule) {
		if rule.LimitBy, rule.Why, rule.Checked = ByOperator, "That is the limit of "+rule.Name+".", CheckedRead; rule.limited() {
			rules = append(rules, rule)
		}
	}
	syncs := p.needed(func(id string) bool { return subject(id) == "sync" })
	if len(syncs) == 0 {
		syncs = []string{"sync.fsync"}
	}
	// A partition lasts as long as the rehearsal likes, so only the stall of a server's restart says something about the storage.
	restarts := p.needed(func(id string) bool { return strings.HasSuffix(id, ".kept-across-"+string(results.ServerCrash)) })
	add(Rule{Aspect: results.AspectFailover, Name: "--max-takeover", Needs: p.needed(isTakeover), Takeover: limits.Takeover})
	add(Rule{Aspect: results.AspectFailover, Name: "--max-stall", Needs: restarts, Max: limits.Stall})
	add(Rule{Aspect: results.AspectLatency, Name: "--max-stall", Needs: syncs, Max: limits.Stall})
	add(Rule{Aspect: results.AspectLatency, Name: "--max-sync-p50", Needs: syncs, P50: limits.SyncP50})
	add(Rule{Aspect: results.AspectLatency, Name: "--max-sync-p99", Needs: syncs, P99: limits.SyncP99})
	return rules
}

// OperatorLimits says in words which limits WithLimits has added.
func (p *Profile) OperatorLimits() (limits []string) {
	for _, rule := range p.Rules {
		for what, limit := range map[string]time.Duration{"a takeover": rule.Takeover, "a stall": rule.Max, "the median sync": rule.P50, "99 of 100 syncs": rule.P99} {
			if rule.LimitBy == ByOperator && limit != 0 {
				limits = distinct.Append(limits, fmt.Sprintf("%s may take %s", what, ui.Duration(limit)))
			}
		}
	}
	return limits
}

// needed returns the chosen ids among those that the profile's rules need.
func (p *Profile) needed(chosen func(id string) bool) (ids []string) {
	for _, rule := range p.Rules {
		for _, id := range rule.Needs {
			if chosen(id) && !rule.Optional {
				ids = distinct.Append(ids, id)
			}
		}
	}
	return ids
}
