package main

import (
	"cmp"
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/report/compare"
	"locktrial/internal/ui"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "show what changed between two saved runs",
		ArgsUsage: "OLD.json NEW.json",
		Description: `Compares statuses, verdicts, median latencies and the hosts' set-up. The exit status is 1 for a
regression, which any new failure is. It is 3 when something was not tested again or gave no answer, the
new run had one kernel, or a latency rose on a busy host.

Examples:
  locktrial compare before.json after.json
  locktrial compare --threshold 50% --format markdown before.json after.json
  locktrial compare --for activemq --out upgrade.xml before.json after.json`,
		Flags: append(outputFlags(comparisonFormats()),
			forFlag("count only what `APP[:ASPECT]` depends on"),
			&cli.StringFlag{Name: "threshold", Value: "20%", Usage: "ignore a change in latency of less than `PERCENT`"},
			profileFileFlag(),
			&cli.BoolFlag{Name: "allow-same-kernel", Usage: "let two runs that each had one kernel exit 0"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show every change in full, and the latencies that did not change"},
		),
		Action: compareRuns,
	}
}

func comparisonFormats() []report.Format {
	return []report.Format{report.Text, report.Markdown, report.HTML, report.JUnit, report.JSON}
}

func compareRuns(c *cli.Context) error {
	if c.NArg() != 2 {
		return ui.WithHint(usageErrorf("compare needs two run files: the old, then the new"), "locktrial report shows any number side by side")
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(c.String("threshold"), "%")), 64)
	if err != nil || percent < 0 || math.IsNaN(percent) || math.IsInf(percent, 0) {
		return usageErrorf("--threshold %q is not a percentage, such as 20%%", c.String("threshold"))
	}
	format, err := readFormat(c, comparisonFormats())
	if err = cmp.Or(err, checkOutputs(c, named("run", c.Args().Slice()...)...)); err != nil {
		return err
	}
	override, err := readOverride(c)
	if err != nil {
		return err
	}
	runs, err := loadRuns(c.Args().Slice(), false)
	if err != nil {
		return err
	}
	if err := checkOverride(override, runs[1:]); err != nil {
		return err
	}
	if c.Bool("redact") {
		report.Redact(runs, &override.Given)
	}
	result := compare.Runs(runs[0], runs[1], compare.Options{Override: override, Threshold: percent / 100})
	return cmp.Or(writeOut(c, c.String("out"), func(w io.Writer) error {
		switch format {
		case report.JSON:
			return json.NewEncoder(w).Encode(result)
		case report.JUnit:
			return report.WriteCases(w, cmp.Or(result.New, "compare"), runs[1], result.Cases())
		}
		p := report.NewPage(format, "What changed", colourful(c.App.Writer) && c.String("out") == "")
		result.Show(p, c.Bool("verbose"))
		_, err := p.WriteTo(w)
		return err
	}), exitFor(result.Status))
}
