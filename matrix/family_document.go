package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/input"
	"locktrial/probes"
	"locktrial/results"
)

// familyDocument is a family as its file has it.
type familyDocument struct {
	Family
	SettingTables map[string]Cause `toml:"setting"`
	CauseTables   map[string]Cause `toml:"cause"`
	NoteTables    map[string]Fact  `toml:"note"`
	UnseenTables  map[string]Fact  `toml:"unseen"`
}

// parseFamily reads one file. The tests of its mounts do not yet include those of the wider families.
func parseFamily(name, text string) (*familyDocument, error) {
	d := new(familyDocument)
	file, err := input.ParseTOML(name, text, d)
	if err != nil {
		return nil, err
	}
	var errs []error
	refuse := func(err error, key ...string) {
		if err != nil {
			errs = append(errs, file.Errorf(key, "%w", err))
		}
	}
	d.hosts, err = parseCondition(d.On, hostTerm)
	refuse(err, "on")
	refuse(require(d.Title != "", "a family needs a title"), "title")
	refuse(require(len(d.On) > 0 || len(d.SettingTables) == 0, "a family that a client cannot tell has no settings"), "setting")
	for _, recipe := range d.Recipes {
		known := slices.ContainsFunc(allRecipes(usualLease), func(r Recipe) bool { return r.name() == recipe })
		refuse(require(known, "no recipe is called "+recipe), "recipes")
	}
	if file.Has("takeover") {
		refuse(cmp.Or(d.Takeover.check(), require(d.Takeover.Then != "", "a takeover needs then")), "takeover")
	}
	d.Settings = inOrder(file, "setting", d.SettingTables, (*Cause).prepareSetting, refuse)
	d.Causes = inOrder(file, "cause", d.CauseTables, (*Cause).prepareCause, refuse)
	d.Notes = inOrder(file, "note", d.NoteTables, (*Fact).prepare, refuse)
	d.Unseen = inOrder(file, "unseen", d.UnseenTables, (*Fact).prepare, refuse)
	return d, errors.Join(errs...)
}

// inOrder prepares the tables of one kind, and returns them as the file has them.
func inOrder[T any](file *input.TOMLFile, kind string, tables map[string]T, prepare func(*T) error, refuse func(error, ...string)) (all []T) {
	for _, name := range file.Names(kind) {
		table := tables[name]
		refuse(prepare(&table), kind, name)
		all = append(all, table)
	}
	return all
}

func require(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}

func (o Origin) check() error {
	sound := o.Source != "" && (o.Checked == results.CheckedRun || o.Checked == results.CheckedRead)
	return require(sound, `a fact needs its source, and checked = "run" or "read"`)
}

func (f *Fact) prepare() (err error) {
	f.hosts, err = parseCondition(f.On, hostTerm)
	return cmp.Or(err, f.check(), require(f.Text != "", "a fact needs its text"))
}

func (c *Cause) prepareCause() error {
	return cmp.Or(require(len(c.Probes) > 0 && len(c.Breaks) == 0, "a cause has probes, and only a setting has breaks"), c.prepareEither())
}

func (c *Cause) prepareSetting() error {
	if len(c.Probes) > 0 || c.First {
		return errors.New("a setting has breaks, and only a cause has probes or first")
	}
	for _, api := range c.Breaks {
		c.Probes = append(c.Probes, probes.ID(api, probes.Exclusive))
	}
	if len(c.Shows) == 0 {
		c.Shows = []string{"kept-local"}
	}
	return c.prepareEither()
}

func (c *Cause) prepareEither() (err error) {
	for _, pattern := range c.Probes {
		if !slices.ContainsFunc(probes.All(), func(entry probes.Entry) bool { return matchesAny([]string{pattern}, entry.ID) }) {
			return fmt.Errorf("no probe matches %s", pattern)
		}
	}
	c.shows, err = parseCondition(c.Shows, symptomTerm)
	return cmp.Or(err, c.prepare(), require(c.Fix != "" || len(c.Probes) == 0, "what makes a probe fail needs its fix"))
}

// parseCondition reads a list of which one item must hold, or an empty one, which always holds. An item has terms
// with commas between them, which must all hold. A term is NAME or NAME:VALUE|VALUE, and ! before it turns it round.
func parseCondition[T any](items []string, term func(name string, values []string) func(T) bool) (func(T) bool, error) {
	var either [][]func(T) bool
	for _, item := range items {
		var all []func(T) bool
		for written := range strings.SplitSeq(item, ",") {
			plain, negated := strings.CutPrefix(strings.TrimSpace(written), "!")
			name, listed, hasValues := strings.Cut(plain, ":")
			var values []string
			if hasValues {
				values = strings.Split(listed, "|")
			}
			holds := term(name, values)
			if holds == nil || slices.Contains(values, "") {
				return nil, fmt.Errorf("unknown term %q", plain)
			}
			all = append(all, func(subject T) bool { return holds(subject) != negated })
		}
		either = append(either, all)
	}
	return func(subject T) bool {
		fails := func(holds func(T) bool) bool { return !holds(subject) }
		return len(either) == 0 || slices.ContainsFunc(either, func(all []func(T) bool) bool { return !slices.ContainsFunc(all, fails) })
	}, nil
}
