package matrix

import (
	"path"
	"slices"
	"strings"

	"locktrial/internal/fskind"
	"locktrial/results"
)

// cause is a known reason for some failures on some mounts.
type cause struct {
	ids   []string // patterns of the ids that it makes fail
	hosts hostTest // some host must pass it; {hosts} in the text names those that do
	// shows, if set, must hold of the failure, so that an option is not blamed for another fault.
	shows     func(failure) bool
	text, fix string
}

// explain returns the first known cause that fits a failure.
func explain(failed failure) (text, fix string, known bool) {
	for _, c := range slices.Concat(exclusionCauses(), semanticCauses(), faultCauses()) {
		named := slices.ContainsFunc(c.ids, func(pattern string) bool {
			matched, _ := path.Match(pattern, failed.ID)
			return matched
		})
		if hosts := hostsWhere(failed.run, c.hosts); named && len(hosts) > 0 && (c.shows == nil || c.shows(failed)) {
			return strings.ReplaceAll(c.text, "{hosts}", shortList(hosts)), c.fix, true
		}
	}
	return "", "", false
}

func anyHost(results.Host) bool { return true }

func returned(errnos ...string) func(failure) bool {
	return func(f failure) bool {
		return slices.ContainsFunc(errnos, func(errno string) bool {
			return f.wrong.Result == errno || f.wrong.Result == "" && strings.Contains(f.Summary, errno)
		})
	}
}

// silent holds unless a call failed with an error that no host-local lock gives.
func silent(f failure) bool {
	return !returned("ENOLCK", "EOPNOTSUPP", "ENOTSUP", "ENOSYS", "EIO", "EBADF", "ESTALE", "EINVAL")(f)
}

// openedUnasked holds if the trace shows that the open before the wrong step sent no RPC.
func openedUnasked(f failure) bool {
	i := slices.IndexFunc(f.Steps, func(step results.Step) bool { return step.Expected != "" })
	return i > 0 && silent(f) && f.Steps[i-1].Call == "open" && f.Steps[i-1].Traced && len(f.Steps[i-1].RPCs) == 0
}

// lockGaveENOENT holds if a call that names no path said that there is no such file.
func lockGaveENOENT(f failure) bool {
	return f.wrong.Result == "ENOENT" && (f.wrong.Call == "fcntl" || f.wrong.Call == "lockf")
}

func exclusionCauses() []cause {
	all, posix := []string{"*.exclusive"}, []string{"fcntl.exclusive", "lockf.exclusive", "ofd.exclusive"}
	return []cause{
		{all, hostTest(fskind.NFSv3).with("nolock"), silent,
			"the nolock mount option on {hosts} keeps every lock from the server",
			"unmount, mount again without nolock on every host, and run rpc.statd; or use NFSv4"},
		{all, hostTest(fskind.NFSv3).with("local_lock=all"), silent,
			"the local_lock=all mount option on {hosts} keeps every lock from the server",
			"unmount, and mount again with local_lock=none on every host"},
		{[]string{"flock.exclusive"}, hostTest(fskind.NFSv3).with("local_lock=flock"), silent,
			"the local_lock=flock mount option on {hosts} keeps flock locks from the server",
			"unmount, and mount again with local_lock=none on every host"},
		{posix, hostTest(fskind.NFSv3).with("local_lock=posix"), silent,
			"the local_lock=posix mount option on {hosts} keeps fcntl locks, which Java uses, from the server",
			"unmount, and mount again with local_lock=none on every host"},
		{all, hostTest(fskind.SMB).with("nobrl"), silent,
			"the nobrl mount option on {hosts} keeps every lock from the server",
			"mount without nobrl on every host; in Kubernetes, take it out of the mountOptions of the storage class and of the volume"},
		{[]string{"flock.exclusive"}, func(host results.Host) bool { return fskind.SMB(host) && olderThan(host.Kernel, 5, 5) }, silent,
			"before Linux 5.5, as on {hosts}, the SMB client keeps flock locks from the server",
			"upgrade the kernel, or have the application use fcntl locks"},
		{all, hostTest(fskind.Cluster).with("localflocks", "lockproto=lock_nolock"), silent,
			"localflocks or lock_nolock on {hosts} keeps every lock from the cluster",
			"mount without localflocks on every node, and GFS2 with lock_dlm"},
		{posix, fskind.O2CB, silent,
			"OCFS2's o2cb stack shares flock locks but not fcntl locks, which Java uses",
			"use the pcmk cluster stack, or a locker that is not an fcntl lock"},
		{[]string{"*.*"}, fskind.Cluster, lockGaveENOENT,
			"dlm_controld answered out of turn, as it does when a program unlocks a file that its host has never locked, and the kernel gave that answer to this call",
			"look for warnings from fs/dlm/plock.c in dmesg, stop the program that makes such unlocks, and send the warnings to the vendor"},
		{all, fskind.FUSE, silent,
			"a FUSE daemon that does not take over a kind of lock leaves it to each mount's own kernel, and no mount option shows that",
			"turn on locking in the daemon, if it has it; most object-store gateways do not"},
		{[]string{"*.*"}, fskind.NFSv3, returned("ENOLCK"),
			"NFSv3 locks need rpc.statd on each client, and lockd and rpc.statd on the server; one is not running or not reachable",
			"start rpc-statd on every host and open the lockd and statd ports both ways (rpcinfo -p lists them); or use NFSv4"},
		{[]string{"*.exclusive", "*.exclusive-same-host"}, fskind.NFSv4, returned("ENOLCK", "EOPNOTSUPP", "ENOTSUP"),
			"the server does not offer locks on this export, as when it re-exports another NFS mount",
			"mount the original export, or turn on locking on the server"},
		{[]string{"*.exclusive", "*.exclusive-same-host"}, fskind.OneOf("lustre"), returned("ENOSYS"),
			"Lustre on {hosts} is mounted without lock support",
			"mount with the flock option on every client"},
	}
}

func semanticCauses() []cause {
	stale := []string{"*.coherent", "*.coherent-unsynced", "*.coherent-append", "*.contention", "fs.close-to-open"}
	return []cause{
		{[]string{"*.split", "*.merge", "*.relock", "*.upgrade", "*.downgrade", "*.model", "*.sqlite-ladder", "*.any-close-releases", "*.query", "*.query-shared"}, fskind.SMB, silent,
			"SMB has Windows' range locks: each belongs to one handle, cannot be split, merged or converted, and cannot be queried",
			"no mount option mends this, and nobrl hides it by giving up exclusion; keep SQLite and other users of ranges on NFSv4 or a local disk"},
		{[]string{"*.only-owner-releases", "*.follows-open-file", "*.last-reader"}, fskind.SMB, silent,
			"the SMB client shares one handle among a host's opens of a file, and drops its flock or OFD lock when any of them closes: another host can then take a lock that is still held",
			"use fcntl locks, or make sure that nothing else on the holder's host opens the lock file"},
		{[]string{"*.abandoned-wait"}, fskind.SMB, silent,
			"the SMB client does not cancel a killed waiter's request, so the server grants it to a handle that other processes keep open",
			"have the application poll instead of block"},
		{[]string{"*.survives-rename"}, fskind.SMB, returned("EACCES"),
			"SMB does not rename a directory that has an open file in it",
			"keep etcd and programs like it on NFSv4 or a local disk"},
		{stale, hostTest(fskind.SMB).with("cache=loose"), silent,
			"cache=loose on {hosts} lets a host read its own stale cache, even under a lock",
			"mount with cache=strict"},
		{[]string{"*.coherent-unsynced"}, fskind.SMB, silent,
			"the SMB client does not write its cache back when a lock is released",
			"have the application call fsync before it unlocks, or mount with cache=none"},
		{[]string{"*.coherent-append"}, fskind.SMB, silent,
			"the SMB client appends at the file size that it has cached, and taking a lock does not refresh it",
			"have the application open the file after it has the lock, or give each host a file of its own"},
		{[]string{"*.coherent-append"}, fskind.OneOf("ocfs2"), silent,
			"OCFS2 appends at the file size that the node last saw, and taking a lock does not refresh it",
			"have the application open or stat the file after it has the lock, or give each host a file of its own"},
		{[]string{"fs.close-to-open"}, hostTest(fskind.NFS).with("nocto"), silent,
			"the nocto mount option on {hosts} lets open trust cached attributes",
			"mount without nocto"},
		{[]string{"fs.close-to-open"}, fskind.NFSv3, openedUnasked,
			"open did not ask the server. Linux's NFS client can mistake a new name for a delegated one, by a field that it leaves unset. It hits few files, and most often on a host that has also used NFSv4, so check again with --thorough",
			"boot the clients with init_on_alloc=1, which zeroes the field"},
		{[]string{"fs.close-to-open", "fs.atomic-rename"}, fskind.Served, func(f failure) bool { return silent(f) || returned("ESTALE")(f) },
			"probably attribute caching: a host goes on using the name or the attributes that it last saw",
			"mount with actimeo=0 (on NFS also lookupcache=none), which costs a round trip for each stat"},
		{[]string{"*.query-shared"}, fskind.NFSv3, silent,
			"Linux's lockd tests every F_GETLK as if it asked for a read lock, so it misses readers",
			"use NFSv4 if the application relies on F_GETLK; exclusion is not affected"},
		{[]string{"fs.shared-ownership"}, anyHost, func(f failure) bool { return len(uids(f.run)) > 1 },
			"the account has different uids on the hosts, so a file that one made is not the other's",
			"give the application's account the same uid and gid on every host"},
		{[]string{"fs.shared-ownership"}, fskind.NFS, returned("EPERM", "EACCES"),
			"the server maps the account to another owner: root squashing, or an NFSv4 id domain that differs",
			"run with --user as the application's account, and check the export's squash options and idmapd.conf"},
	}
}

func faultCauses() []cause {
	return []cause{
		{[]string{"*.takeover-after-*"}, fskind.NFSv3, silent,
			"NFSv3 has no lease: the server keeps a silent host's locks until that host reboots and says so",
			"use NFSv4, or a cluster manager that fences the host and then has the server free its locks"},
		{[]string{"*.takeover-after-*"}, fskind.SMB, silent,
			"an SMB server keeps a silent host's locks until it gives up on the connection, which can take hours",
			"shorten the server's TCP keep-alive and its timeout for durable handles, or use NFSv4"},
		{[]string{"*.takeover-after-*"}, fskind.Cluster, silent,
			"a cluster frees a node's locks only after it has fenced the node",
			"check that fencing is set up and that it succeeded"},
		{[]string{"flock.fenced-after-partition", "fcntl.fenced-after-partition"}, recoversLostLocks, nil,
			"nfs.recover_lost_locks on {hosts} takes a lost lock back silently, though another host has held it since",
			"set the nfs module's recover_lost_locks parameter to N"},
		{[]string{"flock.fenced-after-partition", "fcntl.fenced-after-partition"}, fskind.SMB, nil,
			"the SMB client reopens its files after a reconnect, and does not tell the application if it could not lock them again",
			"fence the old holder (power it off, or revoke its access) before another host takes over"},
		{[]string{"fs.fenced-after-partition"}, fskind.Served, nil,
			"a lost lock stops I/O on the locked file at most; the old holder is not told, and its other files still work",
			"no mount option closes this: fence the old holder before another host takes over. The application's own lock check only shortens it"},
		{[]string{"fs.durable-across-*"}, hostTest(fskind.SMB).with("nostrictsync"), nil,
			"the nostrictsync mount option on {hosts} keeps fsync from the server",
			"mount without nostrictsync"},
		{[]string{"fs.durable-across-server-crash"}, fskind.NFS, nil,
			"the server acknowledged data that was not on stable storage: an async export, or a write cache with no battery",
			"export with sync, and check the server's write cache"},
		{[]string{"fs.durable-across-server-crash"}, fskind.SMB, nil,
			"the server acknowledged data that was not on stable storage: Samba's strict sync = no, or a write cache with no battery",
			"set strict sync = yes, and check the server's write cache"},
		{[]string{"*.kept-across-*"}, hostTest(fskind.NFS).with("soft", "softerr"), returned("EIO", "ETIMEDOUT"),
			"the soft mount on {hosts} fails I/O that a hard one would wait for",
			"mount with hard, or raise timeo and retrans above the longest outage"},
		{[]string{"*.kept-across-server-crash"}, fskind.NFS, nil,
			"the holder did not reclaim its lock in the server's grace period",
			"keep the server's record of its clients (/var/lib/nfs) across restarts, give it a grace period of at least a lease, and for NFSv3 let sm-notify reach the clients"},
		{[]string{"*.kept-across-server-crash"}, fskind.SMB, nil,
			"an SMB server forgets its locks when it restarts, unless the handles are persistent",
			"use a continuously available share, mounted with persistenthandles"},
		{[]string{"*.held-past-lease", "*.kept-across-brief-partition"}, fskind.NFSv4, func(f failure) bool { return len(namesakes(f.run)) > 0 },
			"two hosts give the server the same NFSv4 client name, so each wipes out the other's locks",
			"give each host its own hostname or nfs.nfs4_unique_id, then mount again"},
	}
}
