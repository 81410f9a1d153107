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
	for _, risk := range []struct {
		hosts hostTest
		text  string
	}{
		{hostinfo.Local, "The directory is on a local filesystem on %s. If it should be a share, the mount is missing."},
		{nfs.with("soft", "softerr"), "The mount is soft on %s: in a long outage writes fail instead of waiting, and an application that ignores the error loses data."},
		{recoversLostLocks, "nfs.recover_lost_locks is set on %s: a lost lock is taken back silently, even after another host has written under it."},
		{smb.with("nostrictsync"), "The mount has nostrictsync on %s: fsync does not reach the server, so it is fast and makes nothing durable."},
		{smb.with("cache=loose"), "The mount has cache=loose on %s: a host may read stale data, even under a lock."},
		{nfs.with("nocto"), "The mount has nocto on %s: a file that is opened without a lock may show stale data."},
		{cluster.with("nobarrier", "barrier=0"), "Write barriers are off on %s: synced data can be lost with the disk's cache."},
	} {
		if hosts := hostsWhere(run, risk.hosts); len(hosts) > 0 {
			warnings = append(warnings, fmt.Sprintf(risk.text, shortList(hosts)))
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
func Unseen(run *results.Run) []string {
	var unseen []string
	for _, blind := range []struct {
		hosts hostTest
		text  string
	}{
		{nfs, "Whether the export is sync: an async one looks the same, only faster, until the server loses power."},
		{nfs3, "Whether the server's sm-notify reaches the clients after a restart: if not, they lose their locks and are not told."},
		{smb, "Whether the server honours a flush (Samba's strict sync), and how long it keeps a silent client's locks."},
		{hostinfo.Served, "Whether programs on the server, or clients of another protocol, respect these locks."},
		{cluster, "Whether the cluster's fencing works: a dead node's locks are freed only after it."},
		{fuse, "What the FUSE daemon does with locks and fsync when it restarts or loses its back end."},
		{anyHost, "Whether the write caches under the filesystem survive a power cut."},
	} {
		if slices.ContainsFunc(run.Hosts, blind.hosts) {
			unseen = append(unseen, blind.text)
		}
	}
	return unseen
}

func recoversLostLocks(host results.Host) bool { return hostinfo.NFSv4(host) && host.RecoverLostLocks }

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
