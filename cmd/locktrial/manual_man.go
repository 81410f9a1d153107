package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// manualCommand prints the man page, for the packages.
func manualCommand() *cli.Command {
	return &cli.Command{
		Name: "__manual", Hidden: true,
		Flags: []cli.Flag{&cli.Int64Flag{Name: "date", EnvVars: []string{"SOURCE_DATE_EPOCH"}, Value: time.Now().Unix()}},
		Action: func(c *cli.Context) error {
			_, err := fmt.Fprint(c.App.Writer, manPage(newApp(), time.Unix(c.Int64("date"), 0)))
			return err
		},
	}
}

// roff escapes text for a man page, so that hyphens and quotes can be pasted (groff_char(7)).
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.").Replace(text)
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}

func manPage(app *cli.App, date time.Time) string {
	var out strings.Builder
	text := func(text string) {
		for _, block := range blocks(text) {
			if lines := roff(strings.Join(block.lines, "\n")); block.verbatim {
				fmt.Fprintf(&out, ".RS 2\n.EX\n%s\n.EE\n.RE\n", lines)
			} else {
				fmt.Fprintf(&out, ".PP\n%s\n", lines)
			}
		}
	}
	fmt.Fprintf(&out, ".TH %s 1 %s \"%s %s\"\n.nh\n.ad l\n", strings.ToUpper(app.Name), date.UTC().Format(time.DateOnly), app.Name, roff(app.Version))
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n", app.Name, roff(app.Usage), roff(app.UsageText))
	fmt.Fprintf(&out, ".SH DESCRIPTION\n%s\n", roff(conventions))
	text(app.Description)
	out.WriteString(".SH COMMANDS\n")
	for _, command := range app.VisibleCommands() {
		fmt.Fprintf(&out, ".SS %s\n%s\n", roff(synopsis(app, command)), roff(sentence(command.Usage)))
		text(command.Description)
		for _, option := range flagDocs(command) {
			fmt.Fprintf(&out, ".TP\n\\fB%s\\fR\n%s\n", roff(option.synopsis()), roff(option.meaning()))
		}
	}
	out.WriteString(".SH SEE ALSO\n.BR flock (2),\n.BR fcntl (2),\n.BR lockf (3),\n.BR nfs (5),\n.BR ssh (1)\n")
	return out.String()
}
