package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	// Any word of a command that reaches a host may name a file, such as ssh's config or key.
	reaching := strings.Join(append(c.StringSlice("via"), c.String("ssh"), c.String("agent-path")), " ")
	words := strings.FieldsFunc(reaching, func(r rune) bool { return strings.ContainsRune(` ='"`, r) })
	return slices.Concat(named("config", c.String(configFlag)), named("profile", c.StringSlice("profile-file")...),
		named("accepted failures", c.String("accept")),
		named("means to reach a host", slices.DeleteFunc(words, func(word string) bool { return !isRegular(word) })...))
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
