package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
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
		return offer{Words: profileWords(results.Aspects()...)}
	case "bench":
		return choices("quick", "full", "off")
	case "trace":
		return choices("auto", "on", "off")
	case "fault", "assume":
		return choices(faultNames()...)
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
		return offer{Words: append(probeWords(), profileWords()...)}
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

func profileWords(aspects ...results.Aspect) []candidate {
	profiles, err := matrix.Load()
	if err != nil {
		return nil
	}
	var words []candidate
	for _, profile := range profiles.All() {
		words = append(words, candidate{Text: profile.Name, About: profile.Product})
		for _, aspect := range aspects {
			demand := matrix.Demand{Application: profile.Name, Aspect: aspect}
			if _, err := profiles.Demands([]string{demand.String()}); err == nil {
				words = append(words, candidate{Text: demand.String(), About: profile.Product})
			}
		}
	}
	return words
}
