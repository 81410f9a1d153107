package matrix

import (
	"fmt"
	"slices"

	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// limitRules turns the operator's limits into rules, on those probes and benchmarks that an application's own rules
// need. Each is named after its flag.
func limitRules(own []results.Rule, limits results.Limits) []results.Rule {
	takeovers := needed(own, func(entry probes.Entry) bool { return entry.BearsOn == topic.Takeover })
	// A partition lasts as long as the rehearsal likes, so only the stall of a restart says something about the storage.
	restarts := needed(own, func(entry probes.Entry) bool {
		return entry.Fault == results.ServerCrash && recordsStall(entry)
	})
	syncs := needed(own, func(entry probes.Entry) bool { return entry.BearsOn == topic.SyncSpeed })
	if len(syncs) == 0 {
		syncs = []string{"sync.fsync"}
	}
	rules := where([]results.Rule{
		{Aspect: results.AspectFailover, Name: "--max-takeover", Needs: takeovers, Takeover: limits.Takeover},
		{Aspect: results.AspectFailover, Name: "--max-stall", Needs: restarts, Max: limits.Stall},
		{Aspect: results.AspectLatency, Name: "--max-stall", Needs: syncs, Max: limits.Stall},
		{Aspect: results.AspectLatency, Name: "--max-sync-p50", Needs: syncs, P50: limits.SyncP50},
		{Aspect: results.AspectLatency, Name: "--max-sync-p99", Needs: syncs, P99: limits.SyncP99},
	}, results.Rule.Limited)
	for i, rule := range rules {
		rules[i].LimitBy, rules[i].Why = results.ByOperator, "That is the limit of "+rule.Name+"."
	}
	return rules
}

// checkLimits refuses a limit that no application of the question would be held to.
func checkLimits(limits results.Limits, question results.Question) error {
	judged := DemandsOf(question).rules()
	for _, limit := range limitRules(nil, limits) {
		if !slices.ContainsFunc(judged, func(rule results.Rule) bool { return rule.Name == limit.Name }) {
			return ui.WithHint(fmt.Errorf("%s limits nothing that was asked about", limit.Name),
				"--max-takeover needs --for with an application that has a standby. The other limits need its latency")
		}
	}
	return nil
}
