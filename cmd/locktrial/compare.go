package main

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/report/compare"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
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
  locktrial compare --threshold 50% --format markdown before.json after.json`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "threshold", Value: "20%", Usage: "ignore a change in latency of less than `PERCENT`"},
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: " + strings.Join(comparisonFormats(), ", ")},
			profileFileFlag(),
			&cli.BoolFlag{Name: "allow-same-kernel", Usage: "let two runs that each had one kernel exit 0"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show every change in full, and the latencies that did not change"},
		},
		Action: compareRuns,
	}
}

func comparisonFormats() []string {
	return []string{string(report.Text), string(report.Markdown), string(report.JSON)}
}

func compareRuns(c *cli.Context) error {
	if c.NArg() != 2 {
		return ui.WithHint(usageErrorf("compare needs two run files: the old, then the new"), "locktrial report shows any number side by side")
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(c.String("threshold"), "%")), 64)
	if err != nil || percent < 0 || math.IsNaN(percent) || math.IsInf(percent, 0) {
		return usageErrorf("--threshold %q is not a percentage, such as 20%%", c.String("threshold"))
	}
	profiles, err := readProfiles(c)
	if err != nil {
		return err
	}
	runs, err := loadRuns(c.Args().Slice(), false)
	if err != nil {
		return err
	}
	result := compare.Runs(runs[0], runs[1], compare.Options{Profiles: profiles, Threshold: percent / 100, AllowSameKernel: c.Bool("allow-same-kernel")})
	if err := showComparison(c, result); err != nil {
		return err
	}
	return exitFor(matrix.Outcome{Status: result.Status})
}

func showComparison(c *cli.Context, result compare.Result) error {
	var p page.Page
	switch report.Format(strings.ToLower(c.String("format"))) {
	case report.JSON:
		return json.NewEncoder(c.App.Writer).Encode(result)
	case report.Text:
		p = page.NewTerminal(colourful(c.App.Writer))
	case report.Markdown:
		p = new(page.Markdown)
	default:
		return ui.WithHint(usageErrorf("unknown format %q", c.String("format")), "the formats are "+strings.Join(comparisonFormats(), ", "))
	}
	result.Show(p, c.Bool("verbose"))
	_, err := p.WriteTo(c.App.Writer)
	return err
}
