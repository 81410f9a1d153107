package matrix

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/input"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// document is a profile as it is written: each rule and note is a table with a name of its own.
type document struct {
	Profile
	Extends  string          `toml:"extends"`
	Locking  map[string]Rule `toml:"locking"`
	Failover map[string]Rule `toml:"failover"`
	Latency  map[string]Rule `toml:"latency"`
	Note     map[string]Note `toml:"note"`
}

func parseProfile(name, text string) (Profile, error) {
	var written document
	file, err := input.ParseTOML(name, text, &written)
	if err != nil {
		return Profile{}, err
	}
	return written.profile(file)
}

// profile checks the document and puts its rules in order.
func (d document) profile(file *input.TOMLFile) (Profile, error) {
	profile, err := d.inherit(file)
	if err != nil {
		return Profile{}, err
	}
	if !ValidName(profile.Name) {
		return Profile{}, file.Errorf(input.TOMLKey{"name"}, `a profile needs a name of lower-case letters, digits and hyphens, such as name = "my-app"`)
	}
	if profile.Product == "" {
		return Profile{}, file.Errorf(input.TOMLKey{"product"}, `a profile needs product = "..." to say what it covers`)
	}
	tables := map[results.Aspect]map[string]Rule{results.AspectLocking: d.Locking, results.AspectFailover: d.Failover, results.AspectLatency: d.Latency}
	for _, aspect := range results.Aspects() {
		for _, name := range file.Names(string(aspect)) {
			rule := tables[aspect][name]
			rule.Aspect, rule.Name = aspect, name
			if err := rule.check(file); err != nil {
				return Profile{}, err
			}
			profile.setRule(rule)
		}
		// Otherwise a run that tested nothing would pass.
		rules := profile.rules(aspect)
		if len(rules) > 0 && !slices.ContainsFunc(rules, func(rule Rule) bool { return len(rule.Needs) > 0 && !rule.Optional }) {
			return Profile{}, file.Errorf(input.TOMLKey{string(aspect)}, "%s has no rule that needs evidence and is not optional", aspect)
		}
	}
	if len(profile.Rules) == 0 {
		return Profile{}, file.Errorf(nil, "the profile has no rule, such as [locking.one-writer]")
	}
	for _, fault := range profile.RehearseOneOf {
		if named := profile.faults(); !slices.Contains(named, fault) {
			return Profile{}, file.Errorf(input.TOMLKey{"rehearse_one_of"}, "%q is not among the faults that the failover rules need: %q", fault, named)
		}
	}
	for _, name := range file.Names("note") {
		if d.Note[name].Text == "" {
			return Profile{}, file.Errorf(input.TOMLKey{"note", name}, "the note has no text")
		}
		profile.Notes = append(profile.Notes, d.Note[name])
	}
	return profile, nil
}

// inherit returns the document's top-level keys, over the rules, notes and keys of the profile that it extends.
func (d document) inherit(file *input.TOMLFile) (Profile, error) {
	if !file.Has("extends") {
		return d.Profile, nil
	}
	text, err := BuiltIn(d.Extends)
	if err != nil {
		return Profile{}, ui.WithHint(file.Errorf(input.TOMLKey{"extends"}, "%w", err), ui.Hint(err))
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
func (p *Profile) setRule(rule Rule) {
	if i := slices.IndexFunc(p.Rules, func(r Rule) bool { return r.Aspect == rule.Aspect && r.Name == rule.Name }); i >= 0 {
		p.Rules[i] = rule
		return
	}
	p.Rules = append(p.Rules, rule)
	slices.SortStableFunc(p.Rules, func(a, b Rule) int {
		return slices.Index(results.Aspects(), a.Aspect) - slices.Index(results.Aspects(), b.Aspect)
	})
}

// ValidName reports whether a profile may have this name.
func ValidName(name string) bool {
	return name != "" && name[0] != '-' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func (r *Rule) check(file *input.TOMLFile) error {
	key := func(name string) input.TOMLKey { return input.TOMLKey{string(r.Aspect), r.Name, name} }
	for _, id := range r.Needs {
		if err := r.checkID(file, key("needs"), id); err != nil {
			return err
		}
	}
	for i, limit := range []time.Duration{r.P50, r.P99, r.Max, r.Takeover} {
		if at := key([]string{"p50", "p99", "max", "takeover"}[i]); file.Has(at...) && limit <= 0 {
			return file.Errorf(at, "a limit must be above zero")
		}
	}
	if r.Checked == "" {
		r.Checked = CheckedRead
	}
	switch {
	case len(r.Needs) == 0 && (r.Condition == "" || r.limited()):
		return file.Errorf(key("needs"), `the rule names no probe or benchmark: add needs = ["..."]`)
	case r.Why == "":
		return file.Errorf(key("why"), `the rule needs why = "..." to say what depends on it`)
	case !slices.Contains([]Check{CheckedRun, CheckedTraced, CheckedRead}, r.Checked):
		return file.Errorf(key("checked"), "checked is %q, %q or %q", CheckedRun, CheckedTraced, CheckedRead)
	case r.limited() && r.LimitBy != ByVendor && r.LimitBy != ByProfile:
		return file.Errorf(key("limit_by"), "a limit needs limit_by = %q or %q to say who chose it", ByVendor, ByProfile)
	case !r.limited() && (r.LimitBy != "" || r.SyncOnly):
		return file.Errorf(key("limit_by"), "the rule sets no limit: add p50, p99, max or takeover")
	}
	return nil
}

func (r *Rule) checkID(file *input.TOMLFile, key input.TOMLKey, id string) error {
	entry, known := probes.Find(id)
	switch {
	case !known:
		return unknownID(file, key, id)
	case entry.Kind == probes.Fault && r.Aspect != results.AspectFailover:
		return file.Errorf(key, "%s needs a fault, so it belongs under failover", id)
	case r.SyncOnly && !strings.HasPrefix(id, "sync."):
		return file.Errorf(key, "%s makes no sync call for sync_only to limit", id)
	case r.Takeover != 0 && (!isTakeover(id) || r.P50 != 0 || r.P99 != 0 || r.Max != 0):
		return file.Errorf(key, "takeover is the only limit of its rule, and limits only probes such as fcntl.takeover-after-partition")
	case entry.Kind == probes.Benchmark || !r.limited() || r.Takeover != 0:
		return nil
	case r.P50 != 0 || r.P99 != 0:
		return file.Errorf(key, "p50 and p99 limit a benchmark, and %s is a probe", id)
	case !strings.HasPrefix(behaviour(id), "kept-across-"):
		return file.Errorf(key, "%s records no stall for max to limit", id)
	}
	return nil
}
