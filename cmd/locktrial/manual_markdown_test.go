package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func markdownManual(app *cli.App) string {
	var out strings.Builder
	escape := strings.NewReplacer("*", `\*`, "<", `\<`, "|", `\|`, "$", `\$`).Replace
	text := func(text string) {
		for _, block := range blocks(text) {
			if lines := strings.Join(block.lines, "\n"); block.verbatim {
				fmt.Fprintf(&out, "```\n%s\n```\n\n", lines)
			} else {
				fmt.Fprintf(&out, "%s\n\n", escape(lines))
			}
		}
	}
	out.WriteString("<!-- Generated from the commands' declarations by `go generate ./cmd/locktrial`. Do not edit. -->\n# Commands\n\n")
	out.WriteString(conventions + "\n\n| command | what it does |\n|---|---|\n")
	for _, command := range app.VisibleCommands() {
		fmt.Fprintf(&out, "| [`%[1]s`](#%[1]s) | %s |\n", command.Name, escape(command.Usage))
	}
	out.WriteString("\n")
	text(app.Description)
	for _, command := range app.VisibleCommands() {
		fmt.Fprintf(&out, "## %s\n\n```\n%s\n```\n\n%s\n\n", command.Name, synopsis(app, command), escape(sentence(command.Usage)))
		text(command.Description)
		if options := flagDocs(command); len(options) > 0 {
			out.WriteString("| flag | meaning |\n|---|---|\n")
			for _, option := range options {
				fmt.Fprintf(&out, "| `%s` | %s |\n", strings.ReplaceAll(option.synopsis(), "|", `\|`), escape(option.meaning()))
			}
			out.WriteString("\n")
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

//go:generate go test -run IsFresh -update

var update = flag.Bool("update", false, "rewrite the generated parts of the docs")

func TestTheCommandReferenceIsFresh(t *testing.T) {
	expectGenerated(t, "../../docs/commands.md", markdownManual(newApp()))
}

// expectGenerated compares a file with what it should hold, or with -update writes it.
func expectGenerated(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(path); err != nil || string(written) != want {
		t.Errorf("%s is stale: run make generate (%v)", path, err)
	}
}
