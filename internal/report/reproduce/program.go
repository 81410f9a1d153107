package reproduce

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/results"
)

// program returns the body that plays the shortest generated program of a failure, again and again.
func program(run *results.Run, probe results.Probe) (body, error) {
	d := probe.Departures[0]
	if len(d.Calls) == 0 || len(d.Steps) == 0 {
		return body{}, fmt.Errorf("the run file lacks the calls of %s, since the failure was in no one call", probe.ID)
	}
	b := body{hosts: hostsIn(run, d.Calls)}
	b.method = "the shortest generated program that failed. It is played many times, since a fault may be rare."
	for _, c := range d.Calls {
		if host := slices.Index(b.hosts, c.Host); host < 0 || host >= 26 || c.Process < 0 {
			return body{}, fmt.Errorf("a call of %s names the unknown host %q", probe.ID, c.Host)
		}
	}
	if d.Harm.OfNames() {
		return rivals(b, d)
	}
	var rows, files []string
	for calls := d.Calls; len(calls) > 0; {
		size := 1
		for size < len(calls) && calls[0].Group != 0 && calls[size].Group == calls[0].Group {
			size++
		}
		row, err := rowOf(b, calls[:size], size == len(calls))
		if err != nil {
			return body{}, err
		}
		rows, calls = append(rows, "    ["+row+"],\n"), calls[size:]
	}
	for _, name := range d.Files {
		if err := checkLocal(name); err != nil {
			return body{}, err
		}
		files = append(files, pythonText(name))
	}
	wrong, expected := d.Calls[len(d.Calls)-1], d.Steps[len(d.Steps)-1].Expected
	const start = "\nmain = play_a_program\n"
	b.worker = "\nlet_a_signal_interrupt()\n"
	enough := 20_000
	if d.OneIn == 1 {
		enough = 200
	}
	b.main = fmt.Sprintf("SECONDS, ENOUGH, FEWEST = %.0f, %d, %d\n", raceTime.Seconds(), enough, 10*d.OneIn) +
		fmt.Sprintf("FILES = [%s]\n", strings.Join(files, ", ")) +
		"# Each row has calls that are made at once: the process, the call, and what it gave. The very last went wrong.\n" +
		"PROGRAM = [\n" + strings.Join(rows, "") + "]\n" +
		fmt.Sprintf("EXPECTED, PATIENCE = %+q, %.0f\n", expected, wrong.RepeatedFor.Seconds()) +
		"fits = lambda got: " + fits(wrong, expected) + "\n" +
		definitions(routinesSource, start) + start
	return b, nil
}

// hostsIn returns the hosts that make some of the calls.
func hostsIn(run *results.Run, calls []results.Call) []string {
	return slices.DeleteFunc(run.HostNames(), func(name string) bool {
		return !slices.ContainsFunc(calls, func(c results.Call) bool { return c.Host == name })
	})
}

func processOf(b body, c results.Call) string {
	return fmt.Sprintf("%c%d", 'a'+slices.Index(b.hosts, c.Host), c.Process)
}

// rowOf returns calls that were under way at once. Each process makes its own in one go, and answers for the last.
func rowOf(b body, calls []results.Call, final bool) (string, error) {
	var order []string
	codes, gave := map[string][]string{}, map[string]string{}
	for i, c := range calls {
		code, err := programCall(c, final && i == len(calls)-1)
		if err != nil {
			return "", err
		}
		who := processOf(b, c)
		if !errnoName.MatchString(c.Result) && c.Result != "waiting" {
			c.Result = "ok"
		}
		// The process of the last call goes last, since that call may be the wrong one.
		order = append(slices.DeleteFunc(order, func(other string) bool { return other == who }), who)
		codes[who], gave[who] = append(codes[who], code), c.Result
	}
	var cells []string
	for _, who := range order {
		code := codes[who][0]
		if len(codes[who]) > 1 {
			code = "[" + strings.Join(codes[who], ", ") + "][-1]"
		}
		cells = append(cells, fmt.Sprintf("(%q, %+q, %+q)", who, code, gave[who]))
	}
	return strings.Join(cells, ", "), nil
}

// programCall is python for the calls that only generated programs make, or make in their own way.
func programCall(c results.Call, wrong bool) (string, error) {
	fd, data := fmt.Sprint("fd", uint(c.File)), fmt.Sprintf("repeated(%s, %d)", pythonBytes(c.Data), c.Size)
	code, special := map[string]string{
		"return": "return",
		"sleep":  fmt.Sprintf("time.sleep(%g)", c.Pause.Seconds()),
		"pwrite": fmt.Sprintf("os.pwrite(%s, %s, %d)", fd, data, c.Offset),
		"write":  fmt.Sprintf("os.write(%s, %s)", fd, data),
		"store":  fmt.Sprintf("store(%s, %s, %d)", fd, data, c.Offset),
		"pread":  fmt.Sprintf("read(%s, %d, %d)", fd, c.Size, c.Offset),
		"load":   fmt.Sprintf("load(%s, %d, %d)", fd, c.Size, c.Offset),
	}[c.Name]
	var err error
	switch {
	case c.Name == "kill" && (c.Flags == "SIGKILL" || c.Flags == "SIGUSR1"):
		return c.Flags, nil
	case !special:
		code, err = python(c)
	}
	switch reads := c.Name == "pread" || c.Name == "load"; {
	case reads && wrong:
		code += fmt.Sprintf("[%d:%d]", c.At, c.At+results.ShownBytes)
	case reads, c.Name == "statx":
		code = "ignore(" + code + ")"
	case wrong && c.Times > 1:
		code = fmt.Sprintf("poll(%d, lambda _: %s)", c.Times, code)
	}
	return code, err
}

// rivals returns the body for two calls that raced for one name.
func rivals(b body, d results.Departure) (body, error) {
	if len(d.Calls) < 2 {
		return body{}, fmt.Errorf("the run file lacks one of the calls that raced")
	}
	var cells []string
	for _, c := range d.Calls[len(d.Calls)-2:] {
		kind := c.Name
		if c.Name == "rename" && len(c.Path) < len(c.To) {
			kind = "rename away" // the name that both know is the shorter
		}
		rival, known := map[string][2]string{
			"open":        {"None", createName},
			"mkdir":       {"None", mkdirName},
			"link":        {"put(own(n), b'')", "os.link(own(n), 'name%d' % n)"},
			"symlink":     {"None", "os.symlink(own(n), 'name%d' % n)"},
			"renameat2":   {"put(own(n), b'')", "libc('renameat2', -100, own(n).encode(), -100, b'name%d' % n, 1)"},
			"rename":      {"os.makedirs(own(n) + '/full')", "os.rename(own(n), 'name%d' % n)"},
			"rename away": {"put('name%d' % n, b'')", "os.rename('name%d' % n, own(n))"},
			"unlink":      {"put('name%d' % n, b'')", "os.unlink('name%d' % n)"},
		}[kind]
		if !known {
			return body{}, fmt.Errorf("the run file has a call that this release cannot repeat: %q", c.Name)
		}
		cells = append(cells, fmt.Sprintf("    (%q, %q),\n", rival[0], rival[1]))
	}
	const start = "\nmain = race_two_calls\n"
	b.hosts = append(b.hosts, "")[:2]
	b.main = length(results.Probe{}, raceTime, 5000) + "ONE_MUST_WIN = " + truth(d.Harm == results.NoWinner) + "\n" +
		"# What each host does before the race for name n, and in it.\n" +
		"RIVALS = [\n" + strings.Join(cells, "") + "]\n" + definitions(routinesSource, start) + start
	return b, nil
}
