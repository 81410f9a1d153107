package matrix

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

//go:embed families/*.toml
var familyFiles embed.FS

// Family is what is known of one kind of storage. It explains and warns, and never changes a probe's status.
type Family struct {
	Name  string
	Title string `toml:"title"`
	// Within names the wider family, whose facts hold here too.
	Within string `toml:"within"`
	// On picks its mounts from those of the wider family. It is empty if a client cannot tell them. Then only its
	// causes are used, on all those mounts.
	On []string `toml:"on"`
	// Recipes names the ways to fence that fit.
	Recipes []string `toml:"recipes"`
	// DerivedOptions are patterns of the options that a mount shows, and that mount(8) would not take again.
	DerivedOptions []string `toml:"derived_options"`
	Takeover       Takeover `toml:"takeover"`

	// Settings are those that a mount's facts show. Unseen is what no client can see.
	Settings, Causes []Cause
	Notes, Unseen    []Fact

	hosts hostTest
	depth int
}

// Origin says how something is known.
type Origin struct {
	Source  string        `toml:"source"`
	Checked results.Check `toml:"checked"`
}

// InWords says whether it was run or only read, and where.
func (o Origin) InWords() string {
	if o.Checked == results.CheckedRun {
		return "run: " + o.Source
	}
	return "not run: " + o.Source
}

// Takeover is how the storage treats the lock of a host that dies.
type Takeover struct {
	Origin
	Then string `toml:"then"`
	// WaitsFor names the timeout. Setting is where it is set, and Least its lowest value if that is known.
	WaitsFor string        `toml:"waits_for"`
	Default  time.Duration `toml:"default"`
	Setting  string        `toml:"setting"`
	Least    time.Duration `toml:"least"`
}

// Fact is something that holds on some of a family's mounts.
type Fact struct {
	Origin
	// On narrows it to some mounts. In the texts, {hosts} names those that fit.
	On   []string `toml:"on"`
	Text string   `toml:"text"`

	hosts hostTest
}

// Cause is a known reason for some failures. As a setting, it is also known without one.
type Cause struct {
	Fact
	// Probes are patterns of the ids that it makes fail. A setting has Breaks instead: the APIs whose locks it is
	// sure to break. Without any, the setting is a warning.
	Probes []string   `toml:"probes"`
	Breaks []call.API `toml:"breaks"`
	// Shows must hold of the failure, so that an option is not blamed for another fault.
	Shows []string `toml:"shows"`
	// First puts it before the causes of narrower families, which would otherwise take its failures.
	First bool   `toml:"first"`
	Fix   string `toml:"fix"`
	// Drop and Add are the fix as mount options. Those to add replace any of the same name.
	Drop []string `toml:"drop"`
	Add  []string `toml:"add"`

	shows symptom
}

// Families returns them all by name.
func Families() []Family {
	return slices.SortedFunc(slices.Values(families()), func(a, b Family) int { return cmp.Compare(a.Name, b.Name) })
}

// families has the narrowest first.
var families = sync.OnceValue(func() []Family {
	all, err := readFamilies(familyFiles)
	if err != nil {
		panic(err) // the files are part of the program, and a test reads them
	}
	return all
})

func readFamilies(files fs.FS) ([]Family, error) {
	paths, _ := fs.Glob(files, "families/*.toml") // the pattern is sound
	written := map[string]*familyDocument{}
	for _, file := range paths {
		text, err := fs.ReadFile(files, file)
		if err != nil {
			return nil, err
		}
		document, err := parseFamily(file, string(text))
		if err != nil {
			return nil, err
		}
		document.Name = strings.TrimSuffix(path.Base(file), ".toml")
		written[document.Name] = document
	}
	var all []Family
	for _, document := range written {
		family := document.Family
		for wider := document; wider.Within != ""; family.depth++ {
			if wider = written[wider.Within]; wider == nil || len(wider.On) == 0 || family.depth > len(written) {
				return nil, fmt.Errorf("%s: within must lead to the widest family, through ones that a client can tell", family.Name)
			}
			family.hosts = family.hosts.and(wider.hosts)
		}
		all = append(all, family)
	}
	slices.SortFunc(all, func(a, b Family) int { return cmp.Or(b.depth-a.depth, cmp.Compare(a.Name, b.Name)) })
	return all, nil
}

// familiesOf returns those that any of the hosts is known to mount, the narrowest first.
func familiesOf(hosts ...results.Host) []Family {
	return where(families(), func(f Family) bool { return len(f.On) > 0 && slices.ContainsFunc(hosts, f.hosts) })
}

// applying returns the facts that hold on any of the hosts.
func applying(of func(Family) []Fact, hosts ...results.Host) (facts []Fact) {
	for _, family := range familiesOf(hosts...) {
		facts = append(facts, where(of(family), func(fact Fact) bool {
			return slices.ContainsFunc(hosts, family.hosts.and(fact.hosts))
		})...)
	}
	return facts
}

// Notes returns what the lab has found on a host's kind of storage, and what its makers say.
func Notes(host results.Host) []Fact {
	return applying(func(f Family) []Fact { return f.Notes }, host)
}

// Recognise returns the narrowest families of a host's mount, and those that it may be as well, for all that a client can tell.
func Recognise(host results.Host) (known, possible []Family) {
	all := familiesOf(host)
	known = where(all, func(f Family) bool {
		return !slices.ContainsFunc(all, func(narrower Family) bool { return narrower.Within == f.Name })
	})
	// An address that names the product leaves no doubt.
	if slices.ContainsFunc(known, func(f Family) bool { return strings.HasPrefix(f.On[0], "source:") }) {
		return known, nil
	}
	return known, where(Families(), func(f Family) bool { return len(f.On) == 0 && f.hosts(host) })
}

func onHosts(text string, hosts []string) string {
	return strings.ReplaceAll(text, "{hosts}", shortList(hosts))
}
