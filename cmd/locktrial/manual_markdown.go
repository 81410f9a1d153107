package main

import (
	"fmt"
	"strings"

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

const conventions = "Flags work before or after the arguments. Results go to standard output, and progress and errors to standard error.\n" +
	"Colour is used only on a terminal, and never when NO_COLOR is set."
