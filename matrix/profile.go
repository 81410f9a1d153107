// Package matrix turns the evidence of a saved run into verdicts for applications, an overall
// outcome and a diagnosis. Grades follow from probes and benchmarks alone: a filesystem's name and
// its mount options only explain them.
package matrix

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/input"
	"locktrial/internal/ui"
	"locktrial/results"
)

//go:embed profiles/*.toml
var builtIn embed.FS

// Profiles is a set of application profiles.
type Profiles struct {
	all      []Profile
	accepted []Acceptance
}

// Profile says what one application needs from its storage.
type Profile struct {
	Name     string `toml:"name"`
	Product  string `toml:"product"`
	Versions string `toml:"versions"`
	// TakesNoLock says that only fencing keeps the application to one host. Reports show that in place of "conditional".
	TakesNoLock bool `toml:"takes_no_lock"`
	// NFSOptions are the mount options that the vendor asks for.
	NFSOptions []string `toml:"nfs_options"`
	// RehearseOneOf lists the faults of which one is enough for a failover verdict. The other faults
	// that the rules name are then conditions until they are rehearsed. If it is empty, all are needed.
	RehearseOneOf []results.FaultKind `toml:"rehearse_one_of"`

	Rules []Rule `toml:"-"`
	Notes []Note `toml:"-"`
	// File is where a user's profile came from. It is empty for one that is built in.
	File string `toml:"-"`
}

// Rule is one requirement of an application.
type Rule struct {
	Aspect results.Aspect `toml:"-"`
	Name   string         `toml:"-"`
	// Needs lists the probes and benchmarks that must pass.
	Needs []string `toml:"needs"`
	// Optional rules count only in a run that tested them.
	Optional bool `toml:"optional"`
	// Condition makes a broken rule conditional instead of failed. With no Needs it always applies.
	Condition string `toml:"condition"`

	// P50, P99 and Max limit a benchmark's operations, or with SyncOnly its sync calls.
	// Max also limits the stall that a fault probe records.
	P50      time.Duration `toml:"p50"`
	P99      time.Duration `toml:"p99"`
	Max      time.Duration `toml:"max"`
	SyncOnly bool          `toml:"sync_only"`
	// Takeover limits the time from a fault to the standby's grant.
	Takeover time.Duration `toml:"takeover"`
	LimitBy  Author        `toml:"limit_by"`

	Why     string `toml:"why"`
	Source  string `toml:"source"`
	Checked Check  `toml:"checked"`
}

// Author says who chose a limit.
type Author string

// The authors of limits.
const (
	ByVendor  Author = "vendor"
	ByProfile Author = "profile"
	// ByOperator is for the limits that WithLimits adds.
	ByOperator Author = "operator"
)

// Check says how a rule was established.
type Check string

// The checks, strongest first.
const (
	CheckedRun    Check = "run"    // the real program on two hosts did what the rule predicts
	CheckedTraced Check = "traced" // the real program was seen to make these calls
	CheckedRead   Check = "read"   // from its source or its documents
)

// Note stands beside an application's grades, and changes none.
type Note struct {
	// On lists the filesystem types that it is about. If it is empty, it is about all.
	On   []string `toml:"on"`
	Text string   `toml:"text"`
}

// Load returns the built-in profiles and those in the files. A file's profile replaces a built-in
// one of the same name.
func Load(files ...string) (*Profiles, error) {
	p := &Profiles{}
	names, err := fs.Glob(builtIn, "profiles/*.toml")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := builtIn.ReadFile(name)
		if err != nil {
			return nil, err
		}
		profile, err := parseProfile(name, string(text))
		if err != nil {
			return nil, err
		}
		p.all = append(p.all, profile)
	}
	slices.SortFunc(p.all, func(a, b Profile) int { return strings.Compare(a.Name, b.Name) })
	for _, path := range files {
		if err := p.add(path); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// BuiltIn returns the TOML of a built-in profile.
func BuiltIn(name string) (string, error) {
	files, err := builtIn.ReadDir("profiles")
	if err != nil {
		return "", err
	}
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".toml"))
	}
	if !slices.Contains(names, name) {
		return "", ui.WithHint(fmt.Errorf("no built-in profile is called %q", name), fmt.Sprintf("did you mean %s? locktrial list profiles shows them all", ui.Nearest(name, names)))
	}
	text, err := builtIn.ReadFile("profiles/" + name + ".toml")
	return string(text), err
}

func (p *Profiles) add(path string) error {
	var written document
	file, err := input.ReadTOML(path, &written)
	if err != nil {
		return err
	}
	profile, err := written.profile(file)
	if err != nil {
		return err
	}
	profile.File = path
	switch earlier := p.find(profile.Name); {
	case earlier == nil:
		p.all = append(p.all, profile)
	case earlier.File == "":
		profile.Notes = append(profile.Notes, Note{Text: fmt.Sprintf("Judged by your own %s profile, not by the built-in one.", profile.Name)})
		*earlier = profile
	case earlier.File != path:
		return file.Errorf(input.TOMLKey{"name"}, "%s already has a profile named %s", earlier.File, profile.Name)
	}
	return nil
}

// All returns the profiles in the order of their verdicts. The caller must not change them.
func (p *Profiles) All() []Profile { return p.all }

func (p *Profiles) find(name string) *Profile {
	if i := slices.IndexFunc(p.all, func(profile Profile) bool { return profile.Name == name }); i >= 0 {
		return &p.all[i]
	}
	return nil
}

func (p *Profile) rules(aspect results.Aspect) []Rule {
	return slices.DeleteFunc(slices.Clone(p.Rules), func(rule Rule) bool { return rule.Aspect != aspect })
}

func (r Rule) limited() bool { return r.P50 != 0 || r.P99 != 0 || r.Max != 0 || r.Takeover != 0 }

// Redact replaces the paths of the users' profiles, which the commands in a report would show.
func (p *Profiles) Redact() {
	for i, profile := range p.all {
		if profile.File != "" {
			p.all[i].File = profile.Name + ".toml"
		}
	}
}
