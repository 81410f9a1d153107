package main

import (
	"embed"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// The scripts only pass the shell's request on to nextWords, so they need no change when a command does.
//
//go:embed scripts
var completionScripts embed.FS

func shells() []string { return []string{"bash", "zsh", "fish"} }

// completionScript returns what a shell must load, or false for an unknown shell.
func completionScript(shell string) ([]byte, bool) {
	script, err := completionScripts.ReadFile("scripts/locktrial." + shell)
	return script, err == nil
}

// candidate is a word that the shell can offer, with its description.
type candidate struct{ Text, About string }

// offer is what may come next.
type offer struct {
	// Files leaves it to the shell to complete a path.
	Files bool
	Words []candidate
}

// String is what the scripts read: "files" or "words", then a word and its description a line.
func (o offer) String() string {
	if o.Files {
		return "files\n"
	}
	text := "words\n"
	for _, word := range o.Words {
		text += word.Text + "\t" + word.About + "\n"
	}
	return text
}

// nextWords completes the last of the words that follow the program's name.
func nextWords(app *cli.App, words []string, values func(command, flag string) offer) offer {
	if len(words) == 0 {
		words = []string{""}
	}
	typed := words[len(words)-1]
	command := app.Command(words[0])
	if len(words) == 1 || words[0] == "help" {
		var offer offer
		for _, command := range app.VisibleCommands() {
			offer.Words = append(offer.Words, candidate{command.Name, command.Usage})
		}
		return offer.matching("", typed)
	}
	if command == nil {
		return offer{}
	}
	options := flagDocs(command)
	flag, lead := words[len(words)-2], ""
	if name, _, attached := strings.Cut(typed, "="); attached && strings.HasPrefix(typed, "--") {
		flag, lead = name, name+"="
	}
	for _, option := range options {
		if option.Placeholder == "" || !slices.Contains(option.Names, flag) {
			continue
		}
		if option.Placeholder == "FILE" {
			return offer{Files: true}
		}
		if comma := strings.LastIndex(typed, ","); option.Repeatable && comma >= 0 {
			lead = typed[:comma+1]
		}
		return values(command.Name, strings.TrimLeft(option.Names[0], "-")).matching(lead, typed)
	}
	if !strings.HasPrefix(typed, "-") {
		return values(command.Name, "").matching("", typed)
	}
	offer := offer{Words: []candidate{{"--help", "show the command's help"}}}
	for _, option := range options {
		offer.Words = append(offer.Words, candidate{option.Names[0], option.Usage})
	}
	return offer.matching("", typed)
}

// matching prefixes each word with lead, and keeps those that start with typed.
func (o offer) matching(lead, typed string) offer {
	kept := offer{Files: o.Files}
	for _, word := range o.Words {
		if word.Text = lead + word.Text; strings.HasPrefix(word.Text, typed) {
			kept.Words = append(kept.Words, word)
		}
	}
	return kept
}
