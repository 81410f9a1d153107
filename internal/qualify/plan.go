package qualify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/probes"
)

// Rough figures, for the plan alone.
const (
	// usualProbes is for the probes and the races together.
	usualProbes = 40 * time.Second
	// usualLease stands in where the storage names no lease. It is that of Linux's NFS server.
	usualLease = 90 * time.Second
	usualBoot  = 2 * time.Minute
)

// Plan says what the steps are, how long they should take, and what they put at risk.
func (j *Job) Plan() string {
	var plan, risks strings.Builder
	line := func(to *strings.Builder, label, text string) { fmt.Fprintf(to, "%-13s %s\n", label, ui.SafeLine(text)) }
	for _, host := range j.survey.Hosts {
		line(&plan, "host", fmt.Sprintf("%s  %s  %s from %s, as uid %d", host.Name, host.Path, hostinfo.Filesystem(host), host.Source, host.UID))
	}
	for _, setting := range matrix.Review(j.survey.Hosts, j.Settings.Question) {
		line(&plan, "setting", setting)
	}
	var total time.Duration
	for _, s := range j.steps {
		what, usual := j.describe(s)
		total += usual
		line(&plan, s.String(), fmt.Sprintf("%s; about %s", what, ui.Duration(usual)))
		if s.kind == probes.Fault {
			line(&risks, "risk", s.String()+": "+fault.Find(s.fault).Risk)
			if warning := j.survey.Injectors[s.fault].Warning; warning != "" {
				fmt.Fprintln(&risks, ui.SafeLines(warning))
			}
		}
	}
	for _, kind := range fault.Kinds() {
		if why := j.unmade[kind]; why != nil {
			line(&plan, string(kind), "not made: "+why.Error())
		}
	}
	line(&plan, "time", "about "+ui.Duration(total))
	if risks.Len() == 0 {
		line(&plan, "risk", "none: it works in one directory of its own, and removes it")
	} else {
		line(&plan, "time", "a standby that does not take over is waited for "+ui.Duration(j.FaultTimeout))
	}
	return plan.String() + risks.String()
}

func (j *Job) describe(s step) (what string, usual time.Duration) {
	var ids []string
	for _, entry := range j.Entries {
		if stepOf(entry) != s {
			continue
		}
		ids = append(ids, entry.ID)
		// A sync on shared storage takes a few milliseconds.
		length := j.Length(entry)
		usual += time.Duration(len(j.Targets)) * min(max(length.Least, time.Duration(length.Samples)*5*time.Millisecond), length.Most)
	}
	switch s.kind {
	case probes.Benchmark:
		return ui.List(ids) + ", on each host in turn", usual
	case probes.Fault:
		f, lease := fault.Find(s.fault), cmp.Or(j.survey.Hosts[0].Lease, usualLease)
		if usual = 2 * lease; f.Builtin == nil {
			usual = lease + usualBoot
		}
		return fmt.Sprintf("by %s, with %s as the master", j.survey.Injectors[s.fault].Method, j.Targets[0].Name), usual
	}
	return ui.Count(len(ids), "probe") + " of locks and files", usualProbes
}
