package matrix

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"locktrial/internal/base/input"
	"locktrial/internal/ui"
	"locktrial/results"
)

//go:embed profiles/*.toml
var builtInFiles embed.FS

func builtInNames() (names []string) {
	files, _ := fs.ReadDir(builtInFiles, "profiles") // it is embedded
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".toml"))
	}
	slices.Sort(names)
	return names
}

// BuiltIn returns the TOML of a built-in profile.
func BuiltIn(name string) (string, error) {
	text, err := builtInFiles.ReadFile("profiles/" + name + ".toml")
	if err != nil {
		return "", unknownProfile(fmt.Errorf("no built-in profile is called %q", name), name, builtInNames())
	}
	return string(text), nil
}

func unknownProfile(err error, name string, known []string) error {
	return ui.WithHint(err, "did you mean "+ui.Nearest(name, known)+"? locktrial list profiles shows them all")
}

var builtIn = sync.OnceValue(func() (profiles []results.Profile) {
	for _, name := range builtInNames() {
		text, _ := BuiltIn(name)
		profile, err := parseProfile(name, text)
		if err != nil {
			panic(err) // the file is part of the program, and every test reads it
		}
		profiles = append(profiles, profile)
	}
	return profiles
})

// ReadProfiles reads a profile from each file.
func ReadProfiles(files ...string) (profiles []results.Profile, err error) {
	for _, path := range files {
		var written document
		file, err := input.ReadTOML(path, &written)
		if err != nil {
			return nil, err
		}
		profile, err := written.profile(file)
		if err != nil {
			return nil, err
		}
		profile.File = path
		if earlier := find(profiles, profile.Name); earlier != nil && earlier.File != path {
			return nil, file.Errorf(input.TOMLKey{"name"}, "%s already has a profile named %s", earlier.File, profile.Name)
		}
		profiles = replacing(profiles, profile)
	}
	return profiles, nil
}

// Profiles returns the built-in profiles, and the user's own in their place or after them.
func Profiles(own ...results.Profile) []results.Profile { return replacing(builtIn(), own...) }

// replacing returns a copy of the list with further profiles, each in place of the one of its name.
func replacing(list []results.Profile, further ...results.Profile) []results.Profile {
	list = slices.Clone(list)
	for _, profile := range further {
		if earlier := find(list, profile.Name); earlier != nil {
			*earlier = profile
		} else {
			list = append(list, profile)
		}
	}
	return list
}

func find(profiles []results.Profile, name string) *results.Profile {
	if i := slices.IndexFunc(profiles, func(p results.Profile) bool { return p.Name == name }); i >= 0 {
		return &profiles[i]
	}
	return nil
}

func rulesOf(profile results.Profile, aspects ...results.Aspect) []results.Rule {
	return where(profile.Rules, func(rule results.Rule) bool { return slices.Contains(aspects, rule.Aspect) })
}

func where[T any](all []T, holds func(T) bool) (some []T) {
	for _, one := range all {
		if holds(one) {
			some = append(some, one)
		}
	}
	return some
}
