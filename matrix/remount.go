package matrix

import (
	"slices"
	"strconv"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/results"
)

func optionName(option string) string {
	name, _, _ := strings.Cut(option, "=")
	return name
}

// MountLine returns the mount command with all the options that mend the failures among the ids, or "" if none does.
func MountLine(run *results.Run, ids []string) string {
	var host *results.Host
	var options []string
	for _, id := range ids {
		known, hosts := causeOf(run, id)
		if len(known.Add)+len(known.Drop) == 0 {
			continue
		}
		if host == nil {
			host = &run.Hosts[slices.IndexFunc(run.Hosts, func(h results.Host) bool { return h.Name == hosts[0] })]
			options = givenOptions(*host)
		}
		options = known.remount(options, *host)
	}
	if host == nil {
		return ""
	}
	if hostinfo.SMB(*host) && !slices.ContainsFunc(options, among([]string{"guest", "sec=none", "sec=krb5", "sec=krb5i"})) {
		options = append(options, "credentials=/path/to/file") // the kernel never shows the password
	}
	return ui.ShellQuote("mount", "-t", strings.TrimPrefix(host.FSType, "fuse."), "-o", strings.Join(options, ","), host.Source, host.MountPoint)
}

// causeOf returns why a probe failed. Where one kernel took part, it may also be the setting by which it would.
func causeOf(run *results.Run, id string) (Cause, []string) {
	if probe := run.Probe(id); probe != nil && probe.Status == results.Fail {
		return knownCause(failureOf(run, *probe))
	} else if run.CrossHost {
		return Cause{}, nil
	}
	for _, setting := range Settings(run) {
		if slices.Contains(setting.Probes, id) {
			return setting.Cause, setting.Hosts
		}
	}
	return Cause{}, nil
}

// givenOptions returns the options of a mount that mount(8) would take again: not those that the kernel works out for itself.
func givenOptions(host results.Host) []string {
	var derived []string
	for _, family := range familiesOf(host) {
		derived = append(derived, family.DerivedOptions...)
	}
	return where(host.Options, func(option string) bool {
		return !matchesAny(derived, option) && !strings.HasSuffix(option, "="+ui.Mask)
	})
}

// remount changes a mount's options as the fix asks.
func (c Cause) remount(options []string, host results.Host) []string {
	options = slices.DeleteFunc(options, func(option string) bool {
		return slices.Contains(c.Drop, optionName(option)) || slices.ContainsFunc(c.Add, func(added string) bool { return optionName(added) == optionName(option) })
	})
	for _, option := range c.Add {
		options = append(options, strings.NewReplacer("{uid}", strconv.Itoa(host.UID), "{gid}", strconv.Itoa(host.GID)).Replace(option))
	}
	return options
}
