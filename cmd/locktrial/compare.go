package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/report/compare"
	"locktrial/internal/report/history"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "show what changed between two saved runs, or two folders of them",
		ArgsUsage: "OLD NEW",
		Description: `Compares statuses, verdicts, median latencies and the hosts' set-up. The exit status is 1 for a
regression, which any new failure is. It is 3 when something was not tested again or gave no answer, the
new run had one kernel, or a latency rose on a busy host. Of two folders it compares each share's newest runs.

Examples:
  locktrial compare before.json after.json
  locktrial compare --threshold 50% --format markdown before.json after.json
  locktrial compare --for activemq --out upgrade.xml before.json after.json
  locktrial compare before/ after/`,
		Flags: append(outputFlags(comparisonFormats()),
			forFlag("count only what `APP[:ASPECT]` depends on"),
			&cli.StringFlag{Name: "threshold", Value: fmt.Sprintf("%.0f%%", 100*usualThreshold), Usage: "ignore a change in latency of less than `PERCENT`"},
			profileFileFlag(),
			&cli.BoolFlag{Name: "allow-same-kernel", Usage: "let two runs that each had one kernel exit 0"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show every change in full, and the latencies that did not change"},
		),
		Action: compareRuns,
	}
}

const usualThreshold = 0.2

func comparisonFormats() []report.Format {
	return []report.Format{report.Text, report.Markdown, report.HTML, report.JUnit, report.JSON}
}

func compareRuns(c *cli.Context) error {
	if c.NArg() != 2 {
		return ui.WithHint(usageErrorf("compare needs two run files or two folders: the old, then the new"), "locktrial report shows any number side by side")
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
	options := compare.Options{Override: override, Threshold: percent / 100}
	if slices.ContainsFunc(c.Args().Slice(), isFolder) {
		return compareFolders(c, format, options)
	}
	runs, err := loadRuns(c.Args().Slice(), false)
	if err != nil {
		return err
	}
	if err := checkOverride(override, runs[1:]); err != nil {
		return err
	}
	if c.Bool("redact") {
		report.Redact(runs, &options.Given)
	}
	result := compare.Runs(runs[0], runs[1], options)
	return cmp.Or(writeComparison(c, format, result, cmp.Or(result.New, "compare"), runs[1]), exitFor(result.Status))
}

func compareFolders(c *cli.Context, format report.Format, options compare.Options) error {
	var latest [2]map[string]*results.Run
	var runs []*results.Run
	for i, folder := range c.Args().Slice() {
		if !isFolder(folder) {
			return usageErrorf("%s is no folder: compare takes two run files, or two folders", folder)
		}
		paths, err := history.Files([]string{folder})
		if err = cmp.Or(err, checkOutputs(c, named("run", paths...)...)); err != nil {
			return asUsage(err)
		}
		read, err := history.Read(paths, history.Options{Override: options.Override})
		if err != nil {
			return usageErrorf("%s: %w", folder, err)
		}
		latest[i] = read.NewestRuns()
		runs = slices.AppendSeq(runs, maps.Values(latest[i]))
	}
	if c.Bool("redact") {
		return usageErrorf("--redact takes two run files: a folder's shares are known by names that it would hide")
	}
	result := compare.ByShare(latest[0], latest[1], options)
	newest := slices.MaxFunc(runs, func(a, b *results.Run) int { return a.Started.Compare(b.Started) })
	return cmp.Or(writeComparison(c, format, result, "compare", newest), exitFor(result.Status))
}

// comparison is that of two runs, or of two folders.
type comparison interface {
	Show(p page.Page, verbose bool)
	Cases() []report.Case
}

// writeComparison takes the name of a JUnit suite, and the run that dates it.
func writeComparison(c *cli.Context, format report.Format, result comparison, suite string, newest *results.Run) error {
	return writeOut(c, c.String("out"), func(w io.Writer) error {
		switch format {
		case report.JSON:
			return json.NewEncoder(w).Encode(result)
		case report.JUnit:
			return report.WriteCases(w, suite, newest, result.Cases())
		}
		p := report.NewPage(format, "What changed", colourful(c.App.Writer) && c.String("out") == "")
		result.Show(p, c.Bool("verbose"))
		_, err := p.WriteTo(w)
		return err
	})
}
