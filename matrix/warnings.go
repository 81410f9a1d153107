package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/results"
)

// tolerableSkew is the period of Artemis's lock monitor, which compares the lock file's time with its host's clock.
const tolerableSkew = 2 * time.Second

// Warnings returns the risks that the hosts' facts show but that a run cannot test.
func Warnings(run *results.Run) []string {
	var warnings []string
	for _, setting := range Settings(run) {
		if len(setting.Breaks) == 0 {
			warnings = append(warnings, sentence(setting.Text))
		}
	}
	if hosts := duplicateClients(run); len(hosts) > 0 {
		warnings = append(warnings, shortList(hosts)+" give the server the same NFSv4 client name, so one can wipe out another's locks. Give each its own hostname or nfs.nfs4_unique_id.")
	}
	if ids := uids(run); len(ids) > 1 {
		warnings = append(warnings, fmt.Sprintf("The hosts ran as different uids (%s): a standby may be unable to open or touch the master's files.", shortList(ids)))
	}
	if len(run.Hosts) > 0 {
		host := slices.MaxFunc(run.Hosts, func(a, b results.Host) int { return cmp.Compare(a.FileTimeSkew.Abs(), b.FileTimeSkew.Abs()) })
		direction := "ahead of"
		if host.FileTimeSkew < 0 {
			direction = "behind"
		}
		if skew := host.FileTimeSkew.Abs(); skew > tolerableSkew {
			warnings = append(warnings, fmt.Sprintf("The server's clock, which sets the times of files, is %s %s that of %s: "+
				"a program that compares a lock file's time with its own clock can miss a takeover, or break a live lock.", ui.Duration(skew), direction, host.Name))
		}
	}
	// On SMB and on a cluster filesystem, the clock of the host that writes can set a file's times.
	if len(run.Hosts) > 1 {
		bySkew := func(a, b results.Host) int { return cmp.Compare(a.ClockSkew, b.ClockSkew) }
		behind, ahead := slices.MinFunc(run.Hosts, bySkew), slices.MaxFunc(run.Hosts, bySkew)
		if skew := ahead.ClockSkew - behind.ClockSkew; skew > tolerableSkew {
			warnings = append(warnings, fmt.Sprintf("The clock of %s is %s behind that of %s: a broker that compares the lock file's times can miss a takeover.", behind.Name, ui.Duration(skew), ahead.Name))
		}
	}
	return warnings
}

// Unseen returns what no client can see on this kind of storage, and so must be checked elsewhere.
func Unseen(run *results.Run) (unseen []string) {
	for _, fact := range applying(func(f Family) []Fact { return f.Unseen }, run.Hosts...) {
		unseen = append(unseen, fact.Text)
	}
	return unseen
}

// duplicateClients returns the hosts that share an NFSv4 client name with another kernel. The server takes them
// for one client that reboots (Linux's Documentation/filesystems/nfs/client-identifier.rst).
func duplicateClients(run *results.Run) []string {
	return hostsWhere(run, func(host results.Host) bool {
		return hostinfo.NFSv4(host) && host.NFSClientName != "" && slices.ContainsFunc(run.Hosts, func(other results.Host) bool {
			return other.NFSClientName == host.NFSClientName && other.BootID != host.BootID && hostinfo.NFSv4(other)
		})
	})
}

func uids(run *results.Run) []string {
	var ids []string
	for _, host := range run.Hosts {
		ids = distinct.Append(ids, strconv.Itoa(host.UID))
	}
	return ids
}
