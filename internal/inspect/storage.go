package inspect

import (
	"fmt"
	"slices"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol/inspection"
	"locktrial/internal/ui"
)

// keptLocalBy returns the mount option or stack that keeps this API's locks on one host, or "".
func keptLocalBy(s inspection.View, api proc.API) string {
	options := []string{"nolock", "local_lock=all", "nobrl", "localflocks", "lockproto=lock_nolock", "local_lock=posix"}
	if api == proc.Flock {
		options[len(options)-1] = "local_lock=flock"
	}
	if i := slices.IndexFunc(options, func(option string) bool { return slices.Contains(s.Options, option) }); i >= 0 {
		return options[i]
	}
	if hostinfo.O2CB(s.Host) && api != proc.Flock {
		return "OCFS2's o2cb stack"
	}
	if hostinfo.SMBWithLocalFlock(s.Host) && api == proc.Flock {
		return "an SMB client from before Linux 5.5"
	}
	return ""
}

// sendsFlockAsRange reports whether the client sends flock as a range lock, which F_GETLK sees (flock(2)).
func sendsFlockAsRange(s inspection.View) bool {
	return hostinfo.Served(s.Host) && keptLocalBy(s, proc.Flock) == ""
}

// shouldSee reports whether this host's F_GETLK would see another host's lock, if locks worked.
func shouldSee(s inspection.View, lock proc.Lock) bool {
	// Linux's lockd tests every F_GETLK as a read lock (nlmsvc_testlock in fs/lockd/svclock.c).
	return (lock.API != proc.Flock || sendsFlockAsRange(s)) && (lock.Mode == proc.Write || !hostinfo.NFSv3(s.Host))
}

// seesEveryLock reports whether a lock of any kind, on any host, would show here. On a local disk /proc has them all.
func seesEveryLock(s inspection.View) bool {
	hardestToSee := proc.Lock{API: proc.Flock, Mode: proc.Read}
	return hostinfo.Local(s.Host) || keptLocalBy(s, proc.Fcntl) == "" && shouldSee(s, hardestToSee)
}

// blindSpots says which locks a query on this host cannot see.
func blindSpots(s inspection.View) []string {
	var spots []string
	if by := keptLocalBy(s, proc.Fcntl); by != "" {
		return []string{fmt.Sprintf("any lock of another host, since %s does not send the query to the server", by)}
	}
	if !sendsFlockAsRange(s) {
		spots = append(spots, fmt.Sprintf("flock locks of hosts that were not inspected, which F_GETLK does not see on this %s mount", s.FSType))
	}
	if hostinfo.NFSv3(s.Host) {
		spots = append(spots, "read locks of hosts that were not inspected, which Linux's NFSv3 server does not report")
	}
	return append(spots, "locks that another host's mount keeps to itself (nolock, local_lock, nobrl, localflocks)")
}

// findHolder says how to find, and free, a lock that another host has on this storage.
func findHolder(s inspection.View) []string {
	switch {
	case hostinfo.NFSv3(s.Host):
		return []string{
			"NFSv3 keeps a dead host's lock until that host boots and tells the server: start it again",
			"if it will not come back, make sure that it is off, then have the server release that client's locks",
		}
	case hostinfo.NFSv4(s.Host):
		lease := "a lease"
		if s.Lease > 0 {
			lease = "the lease of " + ui.Duration(s.Lease)
		}
		return []string{"NFSv4 frees a dead host's lock after " + lease + ", so a lock that lasts has a live holder; a Linux server names it in /proc/fs/nfsd/clients"}
	case hostinfo.SMB(s.Host):
		return []string{"the server names the holder (Samba: smbstatus -B); if that host is dead, close its session there"}
	case hostinfo.Cluster(s.Host):
		return []string{"dlm_tool plocks names the node; if it is dead, its locks are freed once it has been fenced"}
	}
	return nil
}
