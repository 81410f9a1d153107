package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/fault"
	"locktrial/internal/report"
	"locktrial/internal/report/reference"
	"locktrial/matrix"
	"locktrial/probes"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script for bash, zsh or fish",
		ArgsUsage: "SHELL",
		Description: `The packages and make install put the scripts in place. To load one by hand:
  source <(locktrial completion bash)
  source <(locktrial completion zsh)
  locktrial completion fish | source`,
		Action: func(c *cli.Context) error {
			script, ok := completionScript(c.Args().First())
			if !ok || c.NArg() != 1 {
				return usageError{errors.New("completion needs one shell: " + strings.Join(shells(), ", "))}
			}
			_, err := c.App.Writer.Write(script)
			return err
		},
	}
}

// completeCommand is what the scripts call.
func completeCommand() *cli.Command {
	return &cli.Command{Name: "__complete", Hidden: true, Action: func(c *cli.Context) error {
		_, err := fmt.Fprint(c.App.Writer, nextWords(c.App, c.Args().Slice(), completions))
		return err
	}}
}

func completions(command, flag string) offer {
	switch flag {
	case "":
		return argumentCompletions(command)
	case "only", "skip":
		return offer{Words: probeWords()}
	case "for":
		return offer{Words: profileWords(true)}
	case "bench":
		return choices("quick", "full", "off")
	case "trace":
		return choices("auto", "on", "off")
	case "fault", "assume":
		return choices(fault.Kinds()...)
	case "format":
		if command == "compare" {
			return choices(comparisonFormats()...)
		}
		return choices(report.Formats()...)
	}
	return offer{}
}

func argumentCompletions(command string) offer {
	switch command {
	case "completion":
		return choices(shells()...)
	case "explain":
		return offer{Words: slices.Concat(probeWords(), profileWords(false), storageWords(), choices(reference.Fencing).Words)}
	}
	return offer{Files: newApp().Command(command).ArgsUsage != ""}
}

func choices[Word ~string](texts ...Word) offer {
	var offer offer
	for _, text := range texts {
		offer.Words = append(offer.Words, candidate{Text: string(text)})
	}
	return offer
}

func probeWords() []candidate {
	var words []candidate
	for _, entry := range probes.All() {
		words = append(words, candidate{Text: entry.ID, About: entry.Claim})
	}
	return words
}

func profileWords(withAspects bool) (words []candidate) {
	for _, profile := range matrix.Profiles() {
		words = append(words, candidate{Text: profile.Name, About: profile.Product})
		for _, aspect := range matrix.AspectsOf(profile) {
			if withAspects {
				words = append(words, candidate{Text: profile.Name + ":" + string(aspect), About: profile.Product})
			}
		}
	}
	return words
}

func storageWords() (words []candidate) {
	for _, family := range matrix.Families() {
		words = append(words, candidate{Text: family.Name, About: family.Title})
	}
	return words
}
