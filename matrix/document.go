package matrix

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/input"
	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// document is a profile as it is written: each rule and note is a table with a name of its own.
type document struct {
	results.Profile
	Extends  string                  `toml:"extends"`
	Locking  map[string]results.Rule `toml:"locking"`
	Failover map[string]results.Rule `toml:"failover"`
	Latency  map[string]results.Rule `toml:"latency"`
	Note     map[string]results.Note `toml:"note"`
}

func parseProfile(name, text string) (results.Profile, error) {
	var written document
	file, err := input.ParseTOML(name, text, &written)
	if err != nil {
		return results.Profile{}, err
	}
	return written.profile(file)
}

// profile checks the document and puts its rules in order.
func (d document) profile(file *input.TOMLFile) (results.Profile, error) {
	profile, err := d.inherit(file)
	if err != nil {
		return results.Profile{}, err
	}
	if !ValidName(profile.Name) {
		return results.Profile{}, file.Errorf(input.TOMLKey{"name"}, `a profile needs a name of lower-case letters, digits and hyphens, such as name = "my-app"`)
	}
	if profile.Product == "" {
		return results.Profile{}, file.Errorf(input.TOMLKey{"product"}, `a profile needs product = "..." to say what it covers`)
	}
	tables := map[results.Aspect]map[string]results.Rule{results.AspectLocking: d.Locking, results.AspectFailover: d.Failover, results.AspectLatency: d.Latency}
	for _, aspect := range results.Aspects() {
		for _, name := range file.Names(string(aspect)) {
			rule := tables[aspect][name]
			rule.Aspect, rule.Name, rule.Needs = aspect, name, distinct.Of(rule.Needs)
			if err := checkRule(&rule, file); err != nil {
				return results.Profile{}, err
			}
			setRule(&profile, rule)
		}
		// Otherwise a run that tested nothing would pass.
		rules := rulesOf(profile, aspect)
		binding := func(rule results.Rule) bool { return len(rule.Needs) > 0 && !rule.Optional || rule.Open != "" }
		if len(rules) > 0 && !slices.ContainsFunc(rules, binding) {
			return results.Profile{}, file.Errorf(input.TOMLKey{string(aspect)}, "%s has no rule that needs evidence and is not optional", aspect)
		}
	}
	if len(profile.Rules) == 0 {
		return results.Profile{}, file.Errorf(nil, "the profile has no rule, such as [locking.one-writer]")
	}
	for _, fault := range profile.RehearseOneOf {
		if named := faultsNeeded(profile.Rules); !slices.Contains(named, fault) {
			return results.Profile{}, file.Errorf(input.TOMLKey{"rehearse_one_of"}, "%q is not among the faults that the failover rules need: %q", fault, named)
		}
	}
	for _, name := range file.Names("note") {
		if d.Note[name].Text == "" {
			return results.Profile{}, file.Errorf(input.TOMLKey{"note", name}, "the note has no text")
		}
		// A type that never matches would let the forbidden filesystem pass.
		if note := d.Note[name]; note.RulesOut && (len(note.On) == 0 || slices.ContainsFunc(note.On, misspeltType.MatchString)) {
			return results.Profile{}, file.Errorf(input.TOMLKey{"note", name, "rules_out"},
				"rules_out needs on = [...] with types as findmnt shows them: nfs for NFSv3, nfs4, cifs and smb3 for SMB, and so on")
		}
		profile.Notes = append(profile.Notes, d.Note[name])
	}
	return profile, nil
}

// inherit returns the document's top-level keys, over the rules, notes and keys of the profile that it extends.
func (d document) inherit(file *input.TOMLFile) (results.Profile, error) {
	if !file.Has("extends") {
		return d.Profile, nil
	}
	text, err := BuiltIn(d.Extends)
	if err != nil {
		return results.Profile{}, ui.WithHint(file.Errorf(input.TOMLKey{"extends"}, "%w", err), ui.Hint(err))
	}
	profile, err := parseProfile(d.Extends, text)
	profile.Name, profile.Product, profile.Versions = d.Name, cmp.Or(d.Product, profile.Product), cmp.Or(d.Versions, profile.Versions)
	if file.Has("takes_no_lock") {
		profile.TakesNoLock = d.TakesNoLock
	}
	if file.Has("nfs_options") {
		profile.NFSOptions = d.NFSOptions
	}
	if file.Has("rehearse_one_of") {
		profile.RehearseOneOf = d.RehearseOneOf
	}
	return profile, err
}

// setRule replaces the rule of the same aspect and name, or adds one after the others of its aspect.
func setRule(p *results.Profile, rule results.Rule) {
	if i := slices.IndexFunc(p.Rules, func(r results.Rule) bool { return r.Aspect == rule.Aspect && r.Name == rule.Name }); i >= 0 {
		p.Rules[i] = rule
		return
	}
	p.Rules = append(p.Rules, rule)
	slices.SortStableFunc(p.Rules, func(a, b results.Rule) int {
		return slices.Index(results.Aspects(), a.Aspect) - slices.Index(results.Aspects(), b.Aspect)
	})
}

// ValidName reports whether a profile may have this name.
func ValidName(name string) bool {
	return name != "" && name[0] != '-' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func checkRule(r *results.Rule, file *input.TOMLFile) error {
	key := func(name string) input.TOMLKey { return input.TOMLKey{string(r.Aspect), r.Name, name} }
	for _, id := range r.Needs {
		if err := checkID(r, file, key("needs"), id); err != nil {
			return err
		}
	}
	for i, limit := range []time.Duration{r.P50, r.P99, r.Max, r.Takeover} {
		if at := key([]string{"p50", "p99", "max", "takeover"}[i]); file.Has(at...) && limit <= 0 {
			return file.Errorf(at, "a limit must be above zero")
		}
	}
	if r.Checked == "" {
		r.Checked = results.CheckedRead
	}
	switch {
	case r.Open != "" && (len(r.Needs) > 0 || r.Condition != "" || r.Optional || r.Limited()):
		return file.Errorf(key("open"), "an open rule has no needs, condition or limit, and is not optional")
	case r.Open == "" && len(r.Needs) == 0 && (r.Condition == "" || r.Limited()):
		return file.Errorf(key("needs"), `the rule names no probe or benchmark: add needs = ["..."]`)
	case r.Why == "":
		return file.Errorf(key("why"), `the rule needs why = "..." to say what depends on it`)
	case !slices.Contains([]results.Check{results.CheckedRun, results.CheckedTraced, results.CheckedRead}, r.Checked):
		return file.Errorf(key("checked"), "checked is %q, %q or %q", results.CheckedRun, results.CheckedTraced, results.CheckedRead)
	case r.Limited() && r.LimitBy != results.ByVendor && r.LimitBy != results.ByProfile:
		return file.Errorf(key("limit_by"), "a limit needs limit_by = %q or %q to say who chose it", results.ByVendor, results.ByProfile)
	case !r.Limited() && (r.LimitBy != "" || r.SyncOnly):
		return file.Errorf(key("limit_by"), "the rule sets no limit: add p50, p99, max or takeover")
	}
	return nil
}

func checkID(r *results.Rule, file *input.TOMLFile, key input.TOMLKey, id string) error {
	entry := probes.Find(id)
	switch {
	case entry.Kind == "":
		return unknownID(file, key, id)
	case entry.Kind == probes.Fault && r.Aspect != results.AspectFailover:
		return file.Errorf(key, "%s needs a fault, so it belongs under failover", id)
	case r.SyncOnly && entry.BearsOn != topic.SyncSpeed:
		return file.Errorf(key, "%s makes no sync call for sync_only to limit", id)
	case r.Takeover != 0 && (entry.BearsOn != topic.Takeover || r.P50 != 0 || r.P99 != 0 || r.Max != 0):
		return file.Errorf(key, "takeover is the only limit of its rule, and limits only probes such as fcntl.takeover-after-partition")
	case entry.Kind == probes.Benchmark || !r.Limited() || r.Takeover != 0:
		return nil
	case r.P50 != 0 || r.P99 != 0:
		return file.Errorf(key, "p50 and p99 limit a benchmark, and %s is a probe", id)
	case !recordsStall(entry):
		return file.Errorf(key, "%s records no stall for max to limit", id)
	}
	return nil
}

// recordsStall holds for the probes in which a lock must outlast a fault.
func recordsStall(entry probes.Entry) bool {
	return entry.Kind == probes.Fault && entry.BearsOn == topic.Exclusion
}

func unknownID(file *input.TOMLFile, key input.TOMLKey, id string) error {
	return ui.WithHint(file.Errorf(key, "unknown probe or benchmark %q", id), probes.Suggest(id))
}

// misspeltType matches the usual names of filesystems that are not their type in the mount table.
var misspeltType = regexp.MustCompile(`[A-Z\s]|^(nfs[23v].*|nfs4.+|smb2?|samba|cephfs|glusterfs)$`)
