// Package complete answers a shell's request for completions. The shells' scripts only relay the
// request, so they never fall behind the commands.
package complete

import (
	"embed"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/manual"
)

//go:embed scripts
var scripts embed.FS

// Shells lists the shells that have a script.
func Shells() []string { return []string{"bash", "zsh", "fish"} }

// Script returns what a shell must load, or false for an unknown shell.
func Script(shell string) ([]byte, bool) {
	script, err := scripts.ReadFile("scripts/locktrial." + shell)
	return script, err == nil
}

// Word is a candidate.
type Word struct{ Text, About string }

// Offer is what may come next.
type Offer struct {
	// Files leaves it to the shell to complete a path.
	Files bool
	Words []Word
}

// String is what the scripts read: "files" or "words", then a word and its description a line.
func (o Offer) String() string {
	if o.Files {
		return "files\n"
	}
	text := "words\n"
	for _, word := range o.Words {
		text += word.Text + "\t" + word.About + "\n"
	}
	return text
}

// Values returns what a command's flag takes, or with no flag what its arguments are.
type Values func(command, flag string) Offer

// Next completes the last of the words that follow the program's name.
func Next(app *cli.App, words []string, values Values) Offer {
	if len(words) == 0 {
		words = []string{""}
	}
	typed := words[len(words)-1]
	command := app.Command(words[0])
	if len(words) == 1 || words[0] == "help" {
		var offer Offer
		for _, command := range app.VisibleCommands() {
			offer.Words = append(offer.Words, Word{command.Name, command.Usage})
		}
		return offer.matching("", typed)
	}
	if command == nil {
		return Offer{}
	}
	options := manual.Options(command)
	flag, lead := words[len(words)-2], ""
	if name, _, attached := strings.Cut(typed, "="); attached && strings.HasPrefix(typed, "--") {
		flag, lead = name, name+"="
	}
	for _, option := range options {
		if option.Placeholder == "" || !slices.Contains(option.Names, flag) {
			continue
		}
		if option.TakesFile {
			return Offer{Files: true}
		}
		if comma := strings.LastIndex(typed, ","); option.Repeatable && comma >= 0 {
			lead = typed[:comma+1]
		}
		return values(command.Name, strings.TrimLeft(option.Names[0], "-")).matching(lead, typed)
	}
	if !strings.HasPrefix(typed, "-") {
		return values(command.Name, "").matching("", typed)
	}
	offer := Offer{Words: []Word{{"--help", "show the command's help"}}}
	for _, option := range options {
		offer.Words = append(offer.Words, Word{option.Names[0], option.Usage})
	}
	return offer.matching("", typed)
}

// matching puts the lead before each word, and keeps those that go on from what was typed.
func (o Offer) matching(lead, typed string) Offer {
	kept := Offer{Files: o.Files}
	for _, word := range o.Words {
		if word.Text = lead + word.Text; strings.HasPrefix(word.Text, typed) {
			kept.Words = append(kept.Words, word)
		}
	}
	return kept
}
