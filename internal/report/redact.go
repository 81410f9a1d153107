package report

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"locktrial/internal/ui"
	"locktrial/results"
)

// Redact redacts the runs in place. A name gets the same alias throughout, so that diagnosis can
// still tell which things are equal. It also redacts the questions that they will be asked.
func Redact(runs []*results.Run, asked ...*results.Question) {
	a := newAliases()
	for _, run := range runs {
		a.learnHosts(run.Hosts)
		a.learnCommand(run.Settings.Reach)
	}
	scrub := a.scrubber()
	// The default label is the directory's name. Such names are hidden only there: elsewhere "lock" and "store" are words.
	for _, run := range runs {
		a.learnDirectories(run.Hosts)
	}
	scrubLabel := a.scrubber()
	for _, run := range runs {
		hosts, label := run.Hosts, scrubLabel(run.Label)
		run.Hosts, run.Verdicts, run.Settings.Reach, run.Result = nil, nil, nil, results.Result{}
		scrubAll(reflect.ValueOf(run), scrub)
		run.Label = label
		for i := range run.Faults {
			if run.Faults[i].Fence != "" {
				run.Faults[i].Fence = ui.Mask
			}
		}
		command := []string{"run"}
		for _, host := range hosts {
			host = a.hide(host)
			run.Hosts, command = append(run.Hosts, host), append(command, host.Name+":"+host.Path)
		}
		run.Settings.Reach = command
		hideFiles(&run.Settings.Question)
	}
	for _, question := range asked {
		scrubAll(reflect.ValueOf(question), scrub)
		hideFiles(question)
	}
}

// RedactValue redacts any value in place, and returns the hosts with aliases for their names. It hides the names of
// the hosts, of the users, and those in the command that reached the hosts.
func RedactValue[T any](value *T, hosts []results.Host, command, users []string) []results.Host {
	a := newAliases()
	hidden := a.learnHosts(hosts)
	a.learnCommand(command)
	for _, user := range slices.DeleteFunc(users, func(user string) bool { return user == "root" }) {
		a.of(userName, user)
	}
	scrubAll(reflect.ValueOf(value), a.scrubber())
	return hidden
}

// hiddenText replaces what a user wrote in a file. No pattern finds every name in prose.
const hiddenText = "(Its text is hidden.)"

// hideFiles replaces the paths of the user's files, and the prose in them.
func hideFiles(question *results.Question) {
	for i := range question.Profiles {
		hideProfile(&question.Profiles[i])
	}
	if question.AcceptFile != "" {
		question.AcceptFile = "accepted.toml"
	}
	for i := range question.Accepted {
		question.Accepted[i].Owner, question.Accepted[i].Reason = "its owner", hiddenText
	}
}

func hideProfile(profile *results.Profile) {
	hide := func(texts ...*string) {
		for _, text := range texts {
			if *text != "" {
				*text = hiddenText
			}
		}
	}
	if profile.File != "" {
		profile.File = profile.Name + ".toml"
	}
	profile.Product, profile.Versions = profile.Name, ""
	for i := range profile.Rules {
		profile.Rules[i].Name = fmt.Sprint("rule", i+1)
		hide(&profile.Rules[i].Why, &profile.Rules[i].Condition, &profile.Rules[i].Source, &profile.Rules[i].Open)
	}
	for i := range profile.Notes {
		hide(&profile.Notes[i].Text)
	}
	for i := range profile.Failures {
		hide(&profile.Failures[i].Text)
	}
}

// scrubAll reaches every string, so that a new field of the run file is covered from the start.
func scrubAll(value reflect.Value, scrub func(string) string) {
	switch value.Kind() {
	case reflect.Pointer:
		scrubAll(value.Elem(), scrub)
	case reflect.Slice:
		for i := range value.Len() {
			scrubAll(value.Index(i), scrub)
		}
	case reflect.Struct:
		// These hold the tool's own words, which a host's name must not garble.
		vocabulary := []string{
			"ID", "Tool", "Call", "Program", "Procedure", "Method", "Name",
			"Only", "For", "Flags", "Lock", "Files",
			"Needs", "Probes", "Evidence", "On", "Expires",
		}
		for field, part := range value.Fields() {
			words := field.Type == reflect.TypeFor[string]() || field.Type == reflect.TypeFor[[]string]()
			if field.IsExported() && (!words || !slices.Contains(vocabulary, field.Name)) {
				scrubAll(part, scrub)
			}
		}
	case reflect.String:
		if value.Type() == reflect.TypeFor[string]() {
			value.SetString(scrub(value.String()))
		}
	}
}

func (a *aliases) learnHosts(hosts []results.Host) (hidden []results.Host) {
	for _, host := range hosts {
		a.of(hostName, host.Name)
	}
	for _, host := range hosts {
		hidden = append(hidden, a.hide(host))
	}
	return hidden
}

// learnDirectories learns each name in the hosts' paths and exports.
func (a *aliases) learnDirectories(hosts []results.Host) {
	for _, host := range hosts {
		_, export, _ := strings.Cut(host.Source, "/")
		for name := range strings.SplitSeq(host.Path+"/"+host.MountPoint+"/"+export, "/") {
			a.of(otherName, name)
		}
	}
}

// learnCommand finds the users and the further hosts that a run's command named.
func (a *aliases) learnCommand(command []string) {
	words := strings.FieldsFunc(strings.Join(command, " "), func(r rune) bool { return strings.ContainsRune(` =,'"`, r) })
	for i, word := range words {
		if user, rest, ok := strings.Cut(word, "@"); ok {
			host, _, _ := strings.Cut(rest, ":")
			a.of(userName, user)
			a.of(hostName, host)
		}
		switch words[max(i-1, 0)] {
		case "--user", "-l", "User":
			a.of(userName, word)
		case "-J", "ProxyJump", "--namespace", "--context", "--pvc", "--storage-class":
			a.of(otherName, word)
		}
	}
	// After its program, any word of a command that reaches a host may be a name.
	for i, reaching := range command {
		if flag := command[max(i-1, 0)]; (flag == "--via" || flag == "--ssh") && len(strings.Fields(reaching)) > 1 {
			for _, word := range strings.Fields(reaching)[1:] {
				if !strings.ContainsAny(word[:1], "-/") && !strings.ContainsAny(word, "@=") && word != ui.Mask {
					a.of(otherName, word)
				}
			}
		}
	}
}

// hide returns the host with aliases for its names. It copies only fields known to be harmless.
func (a *aliases) hide(host results.Host) results.Host {
	hidden := results.Host{
		Name: a.of(hostName, host.Name), Hostname: a.of(hostName, host.Hostname), Node: a.of(hostName, host.Node),
		Path: a.of(pathName, host.Path), MountPoint: a.of(pathName, host.MountPoint), Source: a.source(host), Server: a.of(otherName, host.Server),
		BootID: a.of(otherName, host.BootID), NFSClientName: a.of(otherName, host.NFSClientName),
		Kernel: host.Kernel, Arch: host.Arch, Machine: host.Machine, UID: host.UID, GID: host.GID, FSType: host.FSType,
		Lease: host.Lease, ClockSkew: host.ClockSkew, FileTimeSkew: host.FileTimeSkew, RecoverLostLocks: host.RecoverLostLocks,
	}
	for _, option := range host.Options {
		hidden.Options = append(hidden.Options, a.option(option))
	}
	return hidden
}

// source keeps the shape of server:/export and //server/share.
func (a *aliases) source(host results.Host) string {
	if rest, ok := strings.CutPrefix(host.Source, "//"); ok {
		server, share, _ := strings.Cut(rest, "/")
		a.of(otherName, share)
		return "//" + a.of(hostName, server) + a.of(pathName, "/"+share)
	}
	if server, export, ok := strings.Cut(host.Source, ":/"); ok {
		return a.of(hostName, server) + ":" + a.of(pathName, "/"+export)
	}
	if master, ok := strings.CutPrefix(host.Source, "mfs#"); ok {
		return "mfs#" + a.of(hostName, master) // the prefix is all that tells MooseFS from other FUSE filesystems
	}
	if path.IsAbs(host.Source) {
		return a.of(pathName, host.Source)
	}
	if host.Source == host.FSType {
		return host.Source
	}
	return a.of(otherName, host.Source)
}

// option keeps numbers, and the values of options that choose among the kernel's keywords.
func (a *aliases) option(option string) string {
	keywords := []string{
		"vers", "nfsvers", "proto", "mountproto", "sec", "xprtsec", "local_lock", "lookupcache", "write", "cache", "reparse",
		"symlink", "upcall_target", "lockproto", "cluster_stack", "heartbeat", "coherency", "data", "errors", "quota", "iocharset",
		"recover_session", "ms_mode", "auto-invalidation", "direct-io-mode", "mfscachemode",
	}
	name, value, _ := strings.Cut(option, "=")
	switch {
	case strings.Count(value, ".") <= 1 && strings.Trim(value, "0123456789.") == "" || value == "on" || value == "off" || slices.Contains(keywords, name):
		return option
	case strings.HasSuffix(name, "addr"):
		return name + "=" + a.of(hostName, value)
	case strings.HasPrefix(name, "user"):
		return name + "=" + a.of(userName, value)
	}
	return name + "=" + a.of(otherName, value)
}
