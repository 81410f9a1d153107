package inspect

import (
	"fmt"
	"slices"

	"locktrial/internal/fskind"
	"locktrial/internal/plain"
	"locktrial/internal/proc"
)

// localBy returns what keeps a family of locks on this host, going by the mount's facts, or "".
func (s Sight) localBy(api proc.API) string {
	options := []string{"nolock", "local_lock=all", "nobrl", "localflocks", "lockproto=lock_nolock", "local_lock=posix"}
	if api == proc.Flock {
		options[len(options)-1] = "local_lock=flock"
	}
	if i := slices.IndexFunc(options, func(option string) bool { return slices.Contains(s.Options, option) }); i >= 0 {
		return options[i]
	}
	if fskind.O2CB(s.Host) && api != proc.Flock {
		return "OCFS2's o2cb stack"
	}
	return ""
}

// sendsFlockAsRange reports whether the client turns a flock into a range lock, which F_GETLK then sees.
func (s Sight) sendsFlockAsRange() bool {
	return fskind.Served(s.Host) && s.localBy(proc.Flock) == ""
}

// shouldSee reports whether this host's F_GETLK would see another host's lock, if locks worked.
func (s Sight) shouldSee(lock proc.Lock) bool {
	// Linux's lockd answers every F_GETLK as if it asked for a read lock.
	return (lock.API != proc.Flock || s.sendsFlockAsRange()) && (lock.Mode == proc.Write || !fskind.NFSv3(s.Host))
}

// blindSpots says which locks a query on this host cannot see.
func (s Sight) blindSpots() []string {
	var spots []string
	if by := s.localBy(proc.Fcntl); by != "" {
		return []string{fmt.Sprintf("any lock of another host, as %s keeps the query on its own", by)}
	}
	if !s.sendsFlockAsRange() {
		spots = append(spots, fmt.Sprintf("flock locks of hosts that were not inspected, which F_GETLK does not see on this %s mount", s.FSType))
	}
	if fskind.NFSv3(s.Host) {
		spots = append(spots, "read locks of hosts that were not inspected, which Linux's NFSv3 server does not report")
	}
	return append(spots, "locks that another host's mount keeps to itself (nolock, local_lock, nobrl, localflocks)")
}

// findHolder says how to find, and free, a lock that another host has on this storage.
func (s Sight) findHolder() []string {
	switch {
	case fskind.NFSv3(s.Host):
		return []string{
			"NFSv3 keeps a dead host's lock until that host boots and tells the server: start it again",
			"if it will not come back, make sure that it is off, then have the server release that client's locks",
		}
	case fskind.NFSv4(s.Host):
		lease := "a lease"
		if s.Lease > 0 {
			lease = "the lease of " + plain.Duration(s.Lease)
		}
		return []string{"NFSv4 frees a dead host's lock after " + lease + ", so a lock that lasts has a live holder; a Linux server names it in /proc/fs/nfsd/clients"}
	case fskind.SMB(s.Host):
		return []string{"the server names the holder (Samba: smbstatus -B); if that host is dead, close its session there"}
	case fskind.Cluster(s.Host):
		return []string{"dlm_tool plocks names the node; if it is dead, its locks are freed once it has been fenced"}
	}
	return nil
}
