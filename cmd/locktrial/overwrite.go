package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"locktrial/internal/ui"

	"github.com/urfave/cli/v2"
)

// namedFile is a file of a command, with what a message calls it.
type namedFile struct{ what, path string }

func named(what string, paths ...string) (files []namedFile) {
	for _, path := range paths {
		if path != "" {
			files = append(files, namedFile{what, path})
		}
	}
	return files
}

// flagInputs returns the files that a command's flags make it read.
func flagInputs(c *cli.Context) []namedFile {
	return slices.Concat(named("config", c.String(configFlag)), named("profile", c.StringSlice("profile-file")...),
		named("accepted failures", c.String("accept")), named("hosts", c.String("hosts")),
		named("means to reach a host", filesIn(append(c.StringSlice("via"), c.String("ssh"), c.String("agent-path")))...),
		named("hook", filesIn(c.StringSlice("hook"))...))
}

// filesIn returns the words of some commands that name files, such as a script, or ssh's config or key.
func filesIn(commands []string) []string {
	words := strings.FieldsFunc(strings.Join(commands, " "), func(r rune) bool { return strings.ContainsRune(` ='"`, r) })
	return slices.DeleteFunc(words, func(word string) bool { return !isRegular(word) })
}

// keepOtherData refuses an output that would replace a file of another kind. It may belong to the store, or to the
// program under test, and nothing else would show that.
func keepOtherData(path, kind string, isOfKind func() bool) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || isOfKind() {
		return nil
	}
	return ui.WithHint(usageErrorf("--out would overwrite %s, which is not a %s", path, kind), "choose another name, or remove that file first")
}

// checkOutputs refuses an output that is, under any name, a file that the command reads, or another of its outputs.
// It knows the inputs that flags name, and is given the rest.
func checkOutputs(c *cli.Context, inputs ...namedFile) error {
	taken := slices.Concat(flagInputs(c), inputs)
	for _, output := range slices.Concat(named("--out", c.String("out")), named("--report", c.StringSlice("report")...)) {
		for _, other := range taken {
			if sameFile(output.path, other.path) {
				return usageErrorf("%s would overwrite the %s in %s", output.what, other.what, other.path)
			}
		}
		taken = append(taken, namedFile{"output of " + output.what, output.path})
	}
	return nil
}

// sameFile reports whether two paths name one regular file, which need not exist yet. A terminal or a pipe loses nothing.
func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	if firstErr == nil || secondErr == nil {
		return firstErr == nil && secondErr == nil && first.Mode().IsRegular() && os.SameFile(first, second)
	}
	a, b = followLinks(a), followLinks(b)
	first, firstErr = os.Stat(filepath.Dir(a))
	second, secondErr = os.Stat(filepath.Dir(b))
	return firstErr == nil && secondErr == nil && os.SameFile(first, second) && filepath.Base(a) == filepath.Base(b)
}

// followLinks returns the path to which a symlink leads, where filepath.EvalSymlinks needs that file to exist.
func followLinks(path string) string {
	const mostLinks = 40
	for range mostLinks {
		directory, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(directory + "."); err == nil {
			path = filepath.Join(resolved, name)
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + string(filepath.Separator) + target // Join would drop a symlink before ".."
		}
		path = target
	}
	return path
}
