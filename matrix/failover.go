package matrix

import (
	"cmp"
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
	// setting is where the timeout is set, and least its lowest value if that is known.
	setting string
	least   time.Duration
}

func familyOf(run *results.Run) family {
	const unknown = "nothing is known about what this filesystem does with the lock of a host that dies"
	const fenced = "a cluster filesystem frees a dead host's lock only after it has been fenced, and waits for ever if fencing fails"
	for _, f := range []family{
		// NLM has no lease: a lock goes only when the rebooted host's statd notifies the server (statd(8)).
		{is: nfs3, then: "NFSv3 keeps a dead host's lock until that host boots again, so the standby does not take over"},
		// RFC 8881, sections 8.3 and 8.4.3: only I/O under the lost lock's state is refused. The default is Linux's.
		{
			nfs4, "the lease", usualLease,
			"NFSv4 frees a silent host's lock after its lease, but that host can still write to other files, so it must be fenced",
			"the server's NFSv4 lease (lease-time in Linux's /etc/nfs.conf)", 10 * time.Second,
		},
		{
			smb, "the server's TCP keep-alive", 0,
			"SMB keeps a dead host's lock until the server drops its connection, which can take hours, so the standby waits",
			"the server's TCP keep-alive (TCP_KEEPIDLE, TCP_KEEPINTVL and TCP_KEEPCNT in Samba's socket options)", 0,
		},
		{hostinfo.O2CB, "o2cb's heartbeat", time.Minute, fenced, "o2cb's timeout (O2CB_HEARTBEAT_THRESHOLD, in steps of 2 s)", 12 * time.Second},
		{cluster, "the cluster's fencing", 0, fenced, "corosync's token and consensus timeouts, with the fence agent's time,", 0},
		{hostinfo.CephFS, "Ceph's eviction", 300 * time.Second, unknown, "session_autoclose (ceph fs set NAME session_autoclose SECONDS)", 30 * time.Second},
		{gluster, "network.ping-timeout", 42 * time.Second, unknown, "network.ping-timeout (gluster volume set)", 0},
		{moose, "SESSION_SUSTAIN_TIME", 24 * time.Hour, unknown, "SESSION_SUSTAIN_TIME in mfsmaster.cfg", time.Minute},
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
	f, took, lease := familyOf(run), SlowestTakeover(run, Everything), longestLease(run)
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

// quickerTakeover names the setting that decides a takeover, its value now, and the one that would meet the limit.
func (a Answer) quickerTakeover() string {
	const otherwise = ", or allow a longer takeover."
	f, took := familyOf(a.Run), slowestTakeover(where(a.Run.Probes, func(p results.Probe) bool { return a.DependsOn(p.ID) }))
	limit := took
	for _, rule := range a.Demands.rules() {
		limit = min(limit, cmp.Or(rule.Takeover, limit))
	}
	if f.setting == "" {
		return "Shorten the time for which the storage waits for a silent host" + otherwise
	}
	// Only the lease can be read from a client. Another timeout is about as long as the takeover that it gave.
	now, known := longestLease(a.Run), "It is %s now."
	if now == 0 {
		now, known = took.Round(time.Second), "By the takeover, it is about %s now."
	}
	// A tenth is kept in hand, since no two takeovers are quite alike.
	wanted := ((limit - max(took-now, 0)) * 9 / 10).Truncate(time.Second)
	if wanted < max(f.least, time.Second) {
		return fmt.Sprintf("Allow a longer takeover, or make the fence quicker: %s cannot be set low enough for %s. "+known,
			f.setting, ui.Duration(limit), ui.Duration(now))
	}
	return fmt.Sprintf("Lower %s to %s"+otherwise+" "+known, f.setting, ui.Duration(wanted), ui.Duration(now))
}
