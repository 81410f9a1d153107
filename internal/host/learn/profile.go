package learn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/proc"
	"locktrial/internal/ui"
	"locktrial/results"
)

// head and table are the parts of a profile, as docs/profiles.md describes them.
type head struct {
	Name          string              `toml:"name"`
	Product       string              `toml:"product"`
	TakesNoLock   bool                `toml:"takes_no_lock,omitempty"`
	RehearseOneOf []results.FaultKind `toml:"rehearse_one_of,omitempty"`
}

type table struct {
	Needs     []string `toml:"needs,omitempty"`
	Optional  bool     `toml:"optional,omitempty"`
	P50       string   `toml:"p50,omitempty"`
	LimitBy   string   `toml:"limit_by,omitempty"`
	Why       string   `toml:"why,omitempty"`
	Condition string   `toml:"condition,omitempty"`
	Open      string   `toml:"open,omitempty"`
	Source    string   `toml:"source,omitempty"`
	Checked   string   `toml:"checked,omitempty"`
	Text      string   `toml:"text,omitempty"`
}

// section is a table with its name, and the comments above it.
type section struct {
	name     string
	comments []string
	table
}

// profile writes the rules that the program's habits call for.
func (b *behaviour) profile(name string, watched time.Duration) (string, error) {
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		b.conclude(name, b.files[name])
	}
	top := head{Name: name, Product: ui.SafeLine(b.program) + ", as it was seen to behave"}
	takesLocks := b.has(locks)
	var sections []*section
	for _, r := range rules {
		if takesLocks || !r.underLock {
			sections = b.addSections(sections, r)
		}
	}
	// Only one host can make a name, so each of these can be a lock.
	makesNames := []habit{createsExclusively, links, symlinks, makesDirectories, renamesWithoutReplacing}
	locksByName := slices.ContainsFunc(makesNames, b.has)
	leftOpen := slices.ContainsFunc(b.questions(), func(q question) bool { return q != unseenStart })
	if !takesLocks && !locksByName && !b.has(writes) && !leftOpen {
		return "", ui.WithHint(errors.New("the program took no lock and wrote no file under "+b.directory.typed),
			"name the directory of its data, and let it do some work; if systemd starts it, use --pid")
	}
	if takesLocks {
		top.RehearseOneOf = []results.FaultKind{results.Partition, results.HostCrash}
	} else {
		top.TakesNoLock = !locksByName && !leftOpen
		sections = append(sections, &section{name: "locking.no-lock", table: table{
			Why:       "It took no flock or fcntl lock.",
			Condition: "Something else must keep it to one host at a time, unless its lock files are known to work across hosts.",
		}})
	}
	limits := fmt.Sprintf("Learnt from %s of one run. It knows only what the program did then.", ui.Duration(watched))
	sections = append(sections, b.openSections()...)
	sections = append(sections, &section{name: "note.learnt", table: table{Text: limits}})

	var text strings.Builder
	comment(&text, "Written by locktrial learn. "+limits, "What the program does only at a start, in recovery, under load or beside a second instance may be missing.")
	err := toml.NewEncoder(&text).Encode(top)
	for _, s := range sections {
		text.WriteByte('\n')
		comment(&text, s.comments...)
		fmt.Fprintf(&text, "[%s]\n", s.name)
		err = errors.Join(err, toml.NewEncoder(&text).Encode(s.table))
	}
	return text.String(), err
}

func (b *behaviour) questions() []question {
	return slices.SortedFunc(maps.Keys(b.open), func(a, b question) int { return strings.Compare(a.name, b.name) })
}

func (b *behaviour) openSections() (sections []*section) {
	for _, q := range b.questions() {
		open := table{Why: q.why, Open: q.settle, Source: "locktrial learn", Checked: "traced"}
		sections = append(sections, &section{string(locking) + "." + q.name, b.open[q].examples, open})
		if !q.onlyLocking {
			sections = append(sections, &section{string(failover) + "." + q.name, b.open[q].examples, open})
		}
	}
	return sections
}

func comment(text *strings.Builder, lines ...string) {
	for _, line := range lines {
		text.WriteString("# " + ui.SafeLine(line) + "\n")
	}
}

func (b *behaviour) has(h habit) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(b.calls)), func(u use) bool { return u.habit == h })
}

// addSections adds a rule once for each name that the program's lock APIs give it.
func (b *behaviour) addSections(sections []*section, r rule) []*section {
	for _, h := range r.habits {
		for _, api := range append([]proc.API{""}, anyAPI...) {
			seen := b.calls[use{h, api}]
			if seen == nil || r.apis != nil && !slices.Contains(r.apis, api) {
				continue
			}
			kind := proc.Fcntl
			if api == proc.Flock {
				kind = api
			}
			fill := strings.NewReplacer("API", string(api), "KIND", string(kind)).Replace
			name := string(r.aspect) + "." + fill(r.name)
			i := slices.IndexFunc(sections, func(s *section) bool { return s.name == name })
			if i < 0 {
				i, sections = len(sections), append(sections, r.section(name, fill))
			}
			sections[i].comments = append(sections[i].comments, b.describe(h, seen)...)
		}
	}
	return sections
}

func (r rule) section(name string, fill func(string) string) *section {
	s := &section{name: name, table: table{Optional: r.optional, Why: fill(r.why), Condition: r.condition, Source: "locktrial learn", Checked: "traced"}}
	for _, id := range r.needs {
		s.Needs = distinct.Append(s.Needs, fill(id))
	}
	if r.aspect == latency {
		s.P50, s.LimitBy = "20ms", "profile"
	}
	return s
}

func (b *behaviour) describe(h habit, seen *evidence) []string {
	first := ui.Count(seen.count, "call")
	if sizes := b.synced[h]; sizes != nil {
		first += fmt.Sprintf(", each for about %d bytes at the median and %d at most", sizes.Latency().P50, sizes.Latency().Max)
	}
	lines := []string{first + ":"}
	for _, example := range seen.examples {
		lines = append(lines, "  "+example)
	}
	return lines
}
