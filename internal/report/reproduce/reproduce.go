// Package reproduce writes a Python script that shows a failure again without locktrial, for a vendor's support.
// A run file may come from anyone, so whatever a script takes from one is a number, a known word, a quoted string or a comment.
package reproduce

import (
	"cmp"
	_ "embed" // for the Python sources
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

var (
	//go:embed python/runtime.py
	runtimeSource string
	//go:embed python/helpers.py
	helpersSource string
	//go:embed python/routines.py
	routinesSource string
)

// body is the part of a script that differs from probe to probe.
type body struct {
	// hosts names those of the run that the script's targets stand for.
	hosts []string
	// main defines the function of that name, and worker what the hosts need besides the helpers.
	main, worker string
	// method says how its calls relate to the probe's.
	method string
}

// Script returns the script for a probe that failed in the run.
func Script(run *results.Run, id string) (string, error) {
	probe := run.Probe(id)
	if probe == nil || probe.Status != results.Fail {
		return "", ui.WithHint(fmt.Errorf("%s did not fail in this run", id), "these did: "+cmp.Or(strings.Join(Failed(run), ", "), "none"))
	}
	b, err := bodyFor(run, *probe)
	if err != nil {
		return "", err
	}
	worker := definitions(helpersSource, b.worker+b.main) + b.worker
	source := strings.NewReplacer("#HELPERS\n", worker, "#MAIN\n", fmt.Sprintf("HOSTS = %d\n%s", len(b.hosts), b.main)).Replace(runtimeSource)
	return head(run, *probe, b) + source, nil
}

func bodyFor(run *results.Run, probe results.Probe) (body, error) {
	if len(probe.Departures) > 0 {
		return program(run, probe)
	} else if b, isRoutine := routineFor(run, probe); isRoutine {
		return b, nil
	}
	return replay(run, probe)
}

// Failed lists the core and standard probes that failed.
func Failed(run *results.Run) (ids []string) {
	for _, probe := range run.Probes {
		if probe.Status == results.Fail && probe.Level != results.Trait {
			ids = append(ids, probe.ID)
		}
	}
	return ids
}

var definedName = regexp.MustCompile(`^def (\w+)\(`)

// definitions returns the functions of a Python source that the code names, and those that they name in turn.
func definitions(source, code string) string {
	functions := strings.Split(source, "\n\n\n")[1:]
	wanted := make([]bool, len(functions))
	for grew := true; grew; {
		grew = false
		for i, function := range functions {
			name := definedName.FindStringSubmatch(function)[1]
			if !wanted[i] && regexp.MustCompile(`(^|[^\w.])`+name+`(\(|\n)`).MatchString(code) {
				wanted[i], grew, code = true, true, code+function
			}
		}
	}
	var chosen string
	for i, function := range functions {
		if wanted[i] {
			chosen += "\n" + strings.TrimSpace(function) + "\n"
		}
	}
	return chosen
}

// head has the claim, what was seen, and the set-up.
func head(run *results.Run, probe results.Probe, b body) string {
	entry := probes.Find(probe.ID)
	lines := []string{
		"Expected:  " + entry.Claim, "Seen:      " + probe.Summary,
		fmt.Sprintf("Found by:  the probe %s of locktrial %s, on %s", probe.ID, run.Tool, run.Started.UTC().Format(time.DateOnly)),
		"Method:    " + b.method, "",
	}
	var targets []string
	for _, host := range run.Hosts {
		if !slices.Contains(b.hosts, host.Name) {
			continue
		}
		targets = append(targets, "HOST"+fmt.Sprint(len(targets)+1)+":"+host.Path)
		lines = append(lines, fmt.Sprintf("HOST%d was %s, with %s at %s", len(targets), host.Name, hostinfo.Protocol(host), host.MountPoint))
		for _, setting := range append(hostinfo.Settings(host), hostinfo.Setting{Name: "mount options", Value: strings.Join(host.Options, ",")}) {
			if setting.Value != "" {
				lines = append(lines, fmt.Sprintf("  %-15s %s", setting.Name, setting.Value))
			}
		}
	}
	lines = append(lines, "", "It needs Python 3.6 here and on the hosts, and ssh to them as an account like the one above.",
		"It works in a directory of its own, and removes it.", "", "  python3 THIS_FILE "+ui.ShellQuote(targets...))
	// Python takes an encoding from a comment in the first two lines, so those are fixed.
	text := "#!/usr/bin/env python3\n# Shows a fault of a shared filesystem. --help says more.\n#\n"
	for _, line := range lines {
		text += strings.TrimRight("# "+ui.SafeLine(line), " ") + "\n"
	}
	return text + "\n"
}
