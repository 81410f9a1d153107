package matrix

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/results"
)

// family is what is known of how one kind of storage treats a host that dies. It never changes a status.
type family struct {
	is hostTest
	// timeout is what a takeover waits for, and usual its default, if it has one.
	timeout string
	usual   time.Duration
	then    string
}

func familyOf(run *results.Run) family {
	const unknown = "nothing is known about what this filesystem does with the lock of a host that dies"
	const fenced = "a cluster filesystem frees a dead host's lock only after it has been fenced, and waits for ever if fencing fails"
	for _, f := range []family{
		// NLM has no lease: a lock goes only when the rebooted host's statd notifies the server (statd(8)).
		{nfs3, "", 0, "NFSv3 keeps a dead host's lock until that host boots again, so the standby does not take over"},
		// RFC 8881, sections 8.3 and 8.4.3: only I/O under the lost lock's state is refused. The default is Linux's.
		{nfs4, "the lease", 90 * time.Second,
			"NFSv4 frees a silent host's lock after its lease, but that host can still write to other files, so it must be fenced"},
		{smb, "the server's TCP keep-alive", 0,
			"SMB keeps a dead host's lock until the server drops its connection, which can take hours, so the standby waits"},
		{hostinfo.O2CB, "o2cb's heartbeat", time.Minute, fenced},
		{cluster, "the cluster's fencing", 0, fenced},
		{hostinfo.CephFS, "Ceph's eviction", 300 * time.Second, unknown},
		{gluster, "network.ping-timeout", 42 * time.Second, unknown},
		{moose, "SESSION_SUSTAIN_TIME", 24 * time.Hour, unknown},
	} {
		if slices.ContainsFunc(run.Hosts, f.is) {
			return f
		}
	}
	if !slices.ContainsFunc(run.Hosts, not(hostinfo.Local)) {
		return family{}
	}
	return family{then: unknown}
}

// Unrehearsed is for a pass in which no holder was lost. It says what such storage is known to do then.
func (a Answer) Unrehearsed() []string {
	rehearsed := slices.ContainsFunc(holderFaults(), func(kind results.FaultKind) bool { return attempted(a.Run, kind) })
	known := familyOf(a.Run).then
	if rehearsed || known == "" || a.Status != results.Pass || !a.Run.CrossHost || !a.lockTested() {
		return nil
	}
	return []string{known}
}

// Timeout names what the run's takeover waited for, as in "the lease of 10s (default 90s)".
func Timeout(run *results.Run) string {
	f, took := familyOf(run), SlowestTakeover(run, Everything)
	var lease time.Duration
	for _, host := range run.Hosts {
		lease = max(lease, host.Lease)
	}
	switch {
	case f.usual == 0:
		return f.timeout
	case lease > 0:
		return fmt.Sprintf("%s of %s (default %s)", f.timeout, ui.Duration(lease), ui.Duration(f.usual))
	// The run does not have the setting, but a takeover never comes long before it.
	case took > 0 && took < f.usual/3:
		return fmt.Sprintf("%s, cut to %s or less (default %s)", f.timeout, ui.Duration(took.Truncate(time.Second)+time.Second), ui.Duration(f.usual))
	}
	return fmt.Sprintf("%s (default %s)", f.timeout, ui.Duration(f.usual))
}
