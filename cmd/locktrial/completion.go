package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/complete"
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
			script, ok := complete.Script(c.Args().First())
			if !ok || c.NArg() != 1 {
				return usageError{errors.New("completion needs one shell: " + strings.Join(complete.Shells(), ", "))}
			}
			_, err := c.App.Writer.Write(script)
			return err
		},
	}
}

// completeCommand is what the scripts call.
func completeCommand() *cli.Command {
	return &cli.Command{Name: "__complete", Hidden: true, Action: func(c *cli.Context) error {
		_, err := fmt.Fprint(c.App.Writer, complete.Next(c.App, c.Args().Slice(), completions))
		return err
	}}
}

func completions(command, flag string) complete.Offer {
	switch flag {
	case "":
		return argumentCompletions(command)
	case "only", "skip":
		return complete.Offer{Words: probeWords()}
	case "for":
		return complete.Offer{Words: profileWords(results.Aspects()...)}
	case "bench":
		return choices("quick", "full", "off")
	case "trace":
		return choices("auto", "on", "off")
	case "fault":
		return choices(string(results.Partition), string(results.HostCrash), string(results.ServerCrash))
	case "format":
		if command == "compare" {
			return choices(comparisonFormats()...)
		}
		return choices(formatNames()...)
	}
	return complete.Offer{}
}

func argumentCompletions(command string) complete.Offer {
	switch command {
	case "completion":
		return choices(complete.Shells()...)
	case "explain":
		return complete.Offer{Words: append(probeWords(), profileWords()...)}
	}
	return complete.Offer{Files: newApp().Command(command).ArgsUsage != ""}
}

func choices(texts ...string) complete.Offer {
	var offer complete.Offer
	for _, text := range texts {
		offer.Words = append(offer.Words, complete.Word{Text: text})
	}
	return offer
}

func probeWords() []complete.Word {
	var words []complete.Word
	for _, entry := range probes.All() {
		words = append(words, complete.Word{Text: entry.ID, About: entry.Claim})
	}
	return words
}

func profileWords(aspects ...results.Aspect) []complete.Word {
	profiles, err := matrix.Load()
	if err != nil {
		return nil
	}
	var words []complete.Word
	for _, profile := range profiles.All() {
		words = append(words, complete.Word{Text: profile.Name, About: profile.Product})
		for _, aspect := range aspects {
			demand := matrix.Demand{Application: profile.Name, Aspect: aspect}
			if _, err := profiles.Demands([]string{demand.String()}); err == nil {
				words = append(words, complete.Word{Text: demand.String(), About: profile.Product})
			}
		}
	}
	return words
}
