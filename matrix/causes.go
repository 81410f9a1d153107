package matrix

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/race"
	"locktrial/probes"
	"locktrial/results"
)

// cause is a known reason for some failures on some mounts.
type cause struct {
	ids   string   // patterns of the ids that it makes fail, with spaces between them
	hosts hostTest // a host that took part must pass it; {hosts} in the texts names those that do
	// shows, if set, must hold of the failure, so that an option is not blamed for another fault.
	shows     symptom
	text, fix string
}

const (
	keptAcrossRestart = "*.kept-across-server-crash *.kept-across-rolling-restart"
	lockFileFenced    = "flock.fenced-after-* fcntl.fenced-after-*"
)

func causes() []cause {
	return slices.Concat(serverCauses(), exclusionCauses(), setUpCauses(), raceCauses(), semanticCauses(), cacheCauses(), accountCauses(), faultCauses())
}

var causesByID = sync.OnceValue(func() map[string][]cause {
	byID := map[string][]cause{}
	for _, c := range causes() {
		for _, id := range probes.IDs(c.concerns) {
			byID[id] = append(byID[id], c)
		}
	}
	return byID
})

func (c cause) concerns(entry probes.Entry) bool {
	return slices.ContainsFunc(strings.Fields(c.ids), func(pattern string) bool {
		matched, _ := path.Match(pattern, entry.ID) // a test shows that each pattern is sound
		return matched
	})
}

// explain returns the texts of the known cause that fits a failure.
func explain(failed failure) (text, fix string, known bool) {
	c, hosts := knownCause(failed)
	return strings.ReplaceAll(c.text, "{hosts}", shortList(hosts)), strings.ReplaceAll(c.fix, "{hosts}", shortList(hosts)), len(hosts) > 0
}

// knownCause returns the first cause that fits a failure, with the hosts on which it does. If none fits there are no hosts.
func knownCause(failed failure) (cause, []string) {
	for _, c := range causesByID()[failed.ID] {
		if c.shows != nil && !c.shows(failed) {
			continue
		}
		if hosts := hostsWhere(failed.run, func(host results.Host) bool { return c.hosts(host) && failed.involves(host) }); len(hosts) > 0 {
			return c, hosts
		}
	}
	return cause{}, nil
}

func anyHost(results.Host) bool { return true }

// without narrows the test to mounts that have none of the options, so that no fix asks for what is there already.
func (test hostTest) without(options ...string) hostTest {
	return func(host results.Host) bool { return test(host) && !test.with(options...)(host) }
}

func exclusionCauses() []cause {
	all, posix := "*.exclusive", "fcntl.exclusive lockf.exclusive ofd.exclusive"
	return []cause{
		{all, nfs3.with("nolock"), keptLocal,
			"the nolock mount option on {hosts} keeps every lock from the server",
			withLocks},
		{all, nfs3.with("local_lock=all"), keptLocal,
			"the local_lock=all mount option on {hosts} keeps every lock from the server",
			withoutLocalLock},
		{"flock.exclusive", nfs3.with("local_lock=flock"), keptLocal,
			"the local_lock=flock mount option on {hosts} keeps flock locks from the server",
			withoutLocalLock},
		{posix, nfs3.with("local_lock=posix"), keptLocal,
			"the local_lock=posix mount option on {hosts} keeps fcntl locks, which Java uses, from the server",
			withoutLocalLock},
		{all, smb.with("nobrl"), keptLocal,
			"the nobrl mount option on {hosts} keeps every lock from the server",
			withoutNobrl},
		{"flock.exclusive", hostinfo.SMBWithLocalFlock, keptLocal,
			"before Linux 5.5, as on {hosts}, the SMB client keeps flock locks from the server",
			"upgrade the kernel, or have the application use fcntl locks"},
		{all, smb.without("nobrl", "nolease", "vers=1.0", "vers=2.0", "vers=2.1"), noError.and(not(holderTraced)).or(holderSentNoRPC),
			"the server may grant oplocks but no leases, as ksmbd does by default and Samba with smb2 leases = no. " +
				"Linux's SMB3 client then keeps its locks to itself, even after another host has opened the file",
			withoutOplocks},
		{all, cluster.with("localflocks"), keptLocal,
			"the localflocks mount option on {hosts} keeps every lock from the cluster",
			withoutLocalflocks},
		{all, cluster.with("lockproto=lock_nolock"), keptLocal,
			"lock_nolock on {hosts} keeps every lock from the cluster",
			"unmount on every node at once, since this corrupts a shared disk, and mount with lock_dlm"},
		{posix, hostinfo.O2CB, keptLocal,
			"OCFS2's o2cb stack shares flock locks but not fcntl locks, which Java uses",
			"use the pcmk cluster stack, or a locker that is not an fcntl lock"},
		{"*.*", cluster, returned("ENOENT").and(calls("fcntl", "lockf")),
			"dlm_controld answered out of turn, as it does when a program unlocks a file that its host has never locked, and the kernel gave that answer to this call",
			"look for warnings from fs/dlm/plock.c in dmesg, and stop the program that makes such unlocks"},
		{all, hostinfo.OneOf("fuse.sshfs"), keptLocal,
			"sshfs keeps every lock on its own host, since SFTP has none",
			"sshfs has no switch for that: use other storage, or lock with O_EXCL or mkdir if their probes pass"},
		{all, fuse, keptLocal,
			"a FUSE daemon that does not take over a kind of lock leaves it to each mount's own kernel, and no mount option shows that",
			"turn on locking in the daemon, if it has it; most object-store gateways do not"},
		{"*.*", nfs3.without("nolock"), returned("ENOLCK"),
			"NFSv3 locks need rpc.statd on each client, and lockd and rpc.statd on the server; one is not running or not reachable",
			"start rpc-statd on every host and open the lockd and statd ports both ways (rpcinfo -p lists them); or use NFSv4"},
		{"*.exclusive *.exclusive-same-host", nfs4, returned("ENOLCK", "EOPNOTSUPP", "ENOTSUP"),
			"the server does not offer locks on this export, as when it re-exports another NFS mount",
			"mount the original export, or turn on locking on the server"},
		{"*.exclusive *.exclusive-same-host", hostinfo.OneOf("lustre"), returned("ENOSYS"),
			"Lustre on {hosts} is mounted without lock support",
			"mount with the flock option on every client"},
	}
}

// raceCauses come before those of caches and options, which would fail every time.
func raceCauses() []cause {
	atRandom := symptom(func(f failure) bool { return race.AtRandom(f.Probe) })
	granted := symptom(func(f failure) bool { return f.wrong.Result == "ok" })
	const report = "do not rely on it until it is mended; keep the run file, and measure the rate with a longer --race-time"
	const fromProgram = "keep programs that make these calls off this storage, and send its vendor the script that locktrial reproduce writes"
	return []cause{
		{"*.race-many-*", anyHost, granted, "the storage keeps a limited number of locks, and past that it forgets them instead of refusing", report},
		{"*.held-through-soak", anyHost, granted, "the storage frees a lock that has been held for a time, although its holder is alive", "do not rely on it for a lock that is held for long, such as a master's"},
		{"*.race-free", anyHost, granted, "the lock manager has a gap between checking a lock and granting it, which two requests at one instant both pass", report},
		{"fs.race-create fs.race-mkdir fs.race-link fs.race-rename-noreplace", anyHost, granted,
			"the storage has a gap between looking a name up and creating it, which two requests at one instant both pass", report},
		{"*.race-*", anyHost, atRandom.and(says(race.Stuck)), "a fault that comes at random: the storage now and then loses an unlock", report},
		{"*.race-*", anyHost, atRandom.and(says(race.NotWoken)), "a fault that comes at random: the storage now and then forgets to wake a waiter", report},
		{"*.race-*", anyHost, atRandom.and(says(race.StaleRead)), "a fault that comes at random: a synced write is now and then hidden from the next holder", report},
		{"*.race-*", anyHost, atRandom.and(granted), "a fault that comes at random: the lock manager now and then grants a lock that is held", report},
		{"*.generated", anyHost, harmed(results.TwoHolders), "some call in the transcript frees a lock, or grants one, against the rules", fromProgram},
		{"*.generated", anyHost, harmed(results.TwoWinners).or(harmed(results.NoWinner)), "the storage changes a name in several steps, and two hosts can get between each other's", fromProgram},
		{"*.generated", anyHost, harmed(results.WrongData), "a change is lost on its way, or a cache is not refreshed in time", fromProgram},
		{"*.generated", anyHost, harmed(results.StuckLock), "the storage keeps a lock that was given up, or forgets to wake a waiter", fromProgram},
		{"*.race-*", anyHost, atRandom, "a fault that comes at random, in the lock manager or in a cache", report},
	}
}

// setUpCauses can break any probe.
func setUpCauses() []cause {
	every := "*.*"
	// A client whose state was wiped loses its locks and its open files, and spends its time on recovery.
	lostState := func(f failure) bool {
		aboutHeldLocks := f.entry.Kind == probes.Lock || recordsStall(f.entry)
		return len(duplicateClients(f.run)) > 0 && (aboutHeldLocks || f.ID == probes.Responsive || hung.or(returned("EIO", "EBADF", "ENOLCK", "EREMOTEIO"))(f))
	}
	stalled := symptom(func(f failure) bool { return f.ID == probes.Responsive && f.Measures[results.Stall] > 0 })
	return []cause{
		{every, nfs4, lostState,
			"{hosts} give the server the same NFSv4 client name, so it takes each for a restart of the other, and drops the other's locks and open files",
			"give each host its own hostname or nfs.nfs4_unique_id, then unmount every NFSv4 mount of this server and mount again"},
		{every, nfs3.without("nolock"), lockCall.and(hung),
			"the lock service does not answer, while writes and fsync on the same mount work. NFSv3 sends locks to lockd, which has a port of its own, and a firewall often drops it",
			"check that lockd and rpc.statd run on the server and on {hosts}, and open their ports both ways (rpcinfo -p lists them as nlockmgr and status); or use NFSv4, which needs only port 2049"},
		{every, cluster, lockCall.and(hung),
			"the cluster's lock manager does not answer, while writes and fsync on the same mount work",
			"check that the cluster stack runs on every node, and that it is not waiting to fence one"},
		{every, fuse, lockCall.and(hung),
			"the FUSE daemon does not answer lock calls, while writes and fsync on the same mount work",
			"look in the daemon's log, and check that it can reach its lock service"},
		{every, nfs.with("soft", "softerr"), returned("EIO", "ETIMEDOUT").and(func(f failure) bool {
			// A soft mount gives up only after a timeout. A quick EIO comes from something else.
			return recordsStall(f.entry) || f.wrong.Duration >= time.Second
		}),
			"the soft mount on {hosts} fails I/O that a hard one would wait for",
			withHard},
		{probes.Responsive, anyHost, stalled,
			"the storage or the path to it stopped answering for a while, and then went on. A client cannot see why",
			"look in the logs of the hosts and the storage, at the time of the run, for a failover, a snapshot, an overload or lost packets; then repeat the run"},
	}
}

func semanticCauses() []cause {
	return []cause{
		{"*.split *.merge *.relock *.upgrade *.downgrade *.model *.sqlite-ladder *.any-close-releases *.query *.query-shared", smb, silent,
			"SMB has Windows' range locks: each belongs to one handle, cannot be split, merged or converted, and cannot be queried",
			"no mount option mends this, and nobrl hides it by giving up exclusion; keep SQLite and other users of ranges on NFSv4 or a local disk"},
		{"*.only-owner-releases *.follows-open-file *.last-reader", smb, noError.and(func(f failure) bool { return f.entry.API != call.Fcntl }),
			"the SMB client shares one handle among a host's opens of a file, and drops its flock or OFD lock when any of them closes: another host can then take a lock that is still held",
			"use fcntl locks, or make sure that nothing else on the holder's host opens the lock file"},
		{"fcntl.last-reader", smb, noError,
			"the SMB client shares one handle among a host's processes, so the first reader that closes the file unlocks it for the others too",
			"have at most one reader on each host, or use NFSv4"},
		{"*.abandoned-wait", smb, silent,
			"the SMB client does not cancel a killed waiter's request, so the server grants it to a handle that other processes keep open",
			"have the application poll instead of block"},
		{"*.survives-rename fs.rename-while-open", smb, returned("EACCES"),
			"SMB does not rename a directory that has an open file in it",
			"keep programs that do this on NFSv4 or a local disk"},
		{"fs.atomic-rename", smb, returned("EACCES", "EBUSY", "EEXIST", "ENOENT"),
			"SMB cannot replace a file that is open, so the client gives up, or first moves the old file out of the way",
			"have readers and the writer take a lock, or keep such programs on NFSv4 or a local disk"},
		{"fs.rename-over-open", smb, nil,
			"SMB cannot replace a file that is open. The client deletes the target and tries again, which fails too while the file is open",
			"no mount option mends this; keep programs that save an open file by rename, such as Redis, on NFSv4 or a local disk"},
		{"fs.shared-mapping", fuse, returned("ENODEV"),
			"the FUSE daemon on {hosts} opens files for direct I/O, and the kernel then refuses shared mappings",
			"turn direct_io off (cache.files=auto-full for mergerfs), and check that the coherent probes still pass"},
		{"fs.read-only-create", nfs, denied,
			"the server opens the file anew for a write, and the filesystem that it exports refuses that for mode 444",
			"if the export is of mergerfs, turn on its nfsopenhack; otherwise export the filesystem beneath"},
		{"fs.symlink-lock fs.rename-claims", anyHost, noError,
			"the client decides from the names that it has cached, or the storage does not check the name again",
			"do not rely on this call to choose one host; have the programs take a lock"},
		{"fs.atomic-append", hostinfo.Served, nil,
			"the protocol has no append, so a client writes at the size that it has cached",
			"append under a lock, or give each host a file of its own"},
		{"fs.notifies", anyHost, nil,
			"inotify hears only the calls of its own kernel",
			"have the program poll"},
		{"fs.stable-times", smb, noError.and(says("mtime")),
			"an SMB server may set a file's mtime some time after the write; Samba does it 2 s later",
			"use a locker that needs no file times, such as ActiveMQ's lease database locker; with the keep-alive off, a master that has lost its lock never stops"},
		{"*.query-shared", nfs3, noError.and(says("did not report")),
			"Linux's lockd tests every F_GETLK as if it asked for a read lock, so it misses readers. QEMU finds other users of an image in this way, so two hosts can write one image",
			"use NFSv4 for QEMU and for other programs that rely on F_GETLK"},
		{"*.blocks *.contention *.downgrade", nfs, notWoken,
			"the waiter was not told of the release, and its own polling did not get the lock",
			"check that the server can call the clients back through any firewall or NAT, or have the application poll instead of block"},
		{"fs.loser-errno", anyHost, says("not EEXIST"),
			"the storage refuses a name that is taken, but its protocol does not say why",
			"make sure that the program takes this error for a lock that is busy"},
		{probes.NewFileShared, anyHost, noError,
			"the client keeps a new file to itself until it is closed, as gateways to object stores do",
			"do not rely on creating a file, nor on a lock on a new one. The other probes closed each new file first"},
		{"fs.close-to-open", anyHost, says("share the directory"),
			"the client keeps a directory's listing, and does not ask whether it has changed",
			"shorten that cache, such as --dir-cache-time of rclone or stat_cache_expire of s3fs, and test again"},
		{"fs.direct-aio sync.direct-aio", anyHost, returned("EINVAL", "EOPNOTSUPP", "ENOTSUP"),
			"this filesystem does not offer O_DIRECT writes through io_submit",
			"give Artemis journal-type NIO; Qpid has no such fallback"},
		{"fs.directory-sync", anyHost, returned("EINVAL", "EOPNOTSUPP", "ENOTSUP", "ENOSYS"),
			"this filesystem's client cannot sync a directory",
			"use a newer kernel or client, or other storage for programs that stop on this error"},
		{"fs.hard-link", anyHost, calls("link").and(returned("EPERM", "EOPNOTSUPP", "ENOTSUP", "ENOSYS", "EMLINK")),
			"this filesystem does not offer hard links",
			"keep programs that lock or publish with link on other storage"},
	}
}

func cacheCauses() []cause {
	underLock := "*.coherent *.coherent-after-stat *.coherent-unsynced *.coherent-append *.contention"
	reopened, rapid := "fs.close-to-open fs.close-to-open-rapid", "fs.close-to-open-rapid"
	outdated := staleRead.or(returned("ESTALE"))
	return []cause{
		{underLock + " " + reopened, smb.with("cache=loose"), staleRead,
			"cache=loose on {hosts} lets a host read its own stale cache, even under a lock",
			withStrictCache},
		{"*.coherent-unsynced", smb.without("cache=none"), staleRead,
			"the SMB client does not write its cache back when a lock is released",
			withoutCache},
		{"*.coherent-append", smb, staleRead,
			"the SMB client appends at the file size that it has cached, and taking a lock does not refresh it",
			"have the application open the file after it has the lock, or give each host a file of its own"},
		{"*.coherent-append", hostinfo.OneOf("ocfs2"), staleRead,
			"OCFS2 appends at the file size that the node last saw, and taking a lock does not refresh it",
			"have the application open or stat the file after it has the lock, or give each host a file of its own"},
		{"*.coherent-create", nfs.without("lookupcache=pos", "lookupcache=none"), returned("ENOENT"),
			"the NFS client on {hosts} remembers that a name was missing, and taking a lock does not make it ask again",
			withPositiveLookups},
		{"fs.rename-loser-reads", nfs.without("lookupcache=pos", "lookupcache=none"), returned("ENOENT"),
			"the NFS client on {hosts} remembers that a name was missing, even after its own rename has failed on that name",
			withPositiveLookups},
		{reopened, nfs.with("nocto"), staleRead,
			"the nocto mount option on {hosts} lets open trust cached attributes",
			withoutNocto},
		{reopened, nfs3, openSentNoRPC,
			"open did not ask the server. Linux's NFS client can mistake a new name for a delegated one, by a field that it leaves unset. It hits few files, and most often on a host that has also used NFSv4, so check again with --thorough",
			"boot the clients with init_on_alloc=1, which zeroes the field"},
		{rapid, nfs3, staleRead,
			"NFSv3 tells a file's versions apart by their times, and two writes within one tick of the server's clock get the same time",
			"read the file under a lock, or use NFSv4, whose change attribute does not depend on the clock"},
		{rapid, smb.without("cache=none"), staleRead,
			"an SMB server lets a write go ahead before a reader has dropped its cache",
			"read the file under a lock, or mount with cache=none"},
		{"fs.close-to-open fs.atomic-rename", nfs.without("noac", "acregmax=0"), outdated.or(says("did not show")),
			"probably attribute caching: a host goes on using the name or the attributes that it last saw",
			"mount with actimeo=0 and lookupcache=none, which costs a round trip for each stat"},
		{"fs.close-to-open fs.atomic-rename", smb.without("actimeo=0"), outdated.or(says("did not show")),
			"probably attribute caching: a host goes on using the name or the attributes that it last saw",
			"mount with actimeo=0, which costs a round trip for each stat"},
		{underLock + " " + reopened, fuse, staleRead,
			"the kernel or the FUSE daemon on {hosts} keeps a file's data after another host has changed it",
			"turn off the daemon's caches of data and attributes; many have an option named direct_io, which can cost the shared mappings that SQLite's WAL mode needs"},
	}
}

func accountCauses() []cause {
	owned := "fs.shared-ownership fs.chmod fs.private-directory"
	notOwner := denied.or(says("belongs to uid"))
	// Without unix extensions, the client shows every file as owned by the mount's uid: see mount.cifs(8).
	otherOwner := func(host results.Host) bool {
		uid, _ := host.Option("uid")
		return hostinfo.SMB(host) && cmp.Or(uid, "0") != strconv.Itoa(host.UID)
	}
	asRoot := func(host results.Host) bool { return hostinfo.NFS(host) && host.UID == 0 }
	return []cause{
		{owned, otherOwner, notOwner,
			"the SMB mount on {hosts} shows every file as owned by the account of its uid= option, or by root if it has none, so no other account owns the files that it makes",
			withAccount},
		{"fs.private-directory", smb.without("dir_mode=0700"), says("has mode"),
			"the SMB mount on {hosts} shows every directory with the mode of its dir_mode= option",
			withPrivateDirectories},
		{"fs.shared-ownership", anyHost, func(f failure) bool { return len(uids(f.run)) > 1 && denied(f) },
			"the account has different uids on the hosts, so a file that one made is not the other's",
			"give the application's account the same uid and gid on every host"},
		{owned, asRoot, notOwner,
			"the server maps root to another owner, as a root_squash export does",
			"run with --user as the application's account"},
		{owned, nfs4, notOwner,
			"the server maps the account to another owner: an all_squash export, or an NFSv4 id domain that differs",
			"export without all_squash, or set anonuid and anongid to the account; and give idmapd.conf the same Domain everywhere"},
		{owned, nfs3, notOwner,
			"the server maps the account to another owner, as an all_squash export does",
			"export without all_squash, or set anonuid and anongid to the account"},
	}
}

const noTakeover = "*.takeover-after-* *.shared-freed-after-*"

func faultCauses() []cause {
	return []cause{
		{"fs.fenced-after-*", anyHost, func(f failure) bool { return byHook(f.Probe) },
			"the fence hook returned, and did not keep the old holder alone from writing",
			"make the hook switch the host off or revoke its access, and return only when that is in force: see locktrial explain fencing"},
		{"fs.fenced-after-*", anyHost, func(f failure) bool { return byItself(f.Probe) },
			"the old holder stopped itself later than a standby can take over",
			"shorten the watchdog's timeout, or lengthen the lease: see locktrial explain fencing"},
		{noTakeover, nfs3, silent,
			"NFSv3 has no lease: the server keeps a silent host's locks until that host reboots and says so",
			"use NFSv4, or fence the host and then have the server free its locks: see locktrial explain fencing"},
		{noTakeover, smb, silent,
			"an SMB server keeps a silent host's locks until it gives up on the connection, which can take hours",
			"shorten the server's TCP keep-alive and its timeout for durable handles, or use NFSv4"},
		{noTakeover, cluster, silent,
			"a cluster frees a node's locks only after it has fenced the node",
			"check that fencing is set up and that it succeeded"},
		{lockFileFenced, recoversLostLocks, nil,
			"nfs.recover_lost_locks on {hosts} takes a lost lock back silently, though another host has held it since",
			"set the nfs module's recover_lost_locks parameter to N"},
		{lockFileFenced, smb, nil,
			"the SMB client reopens its files after a reconnect, and does not tell the application if it could not lock them again",
			"fence the old holder (power it off, or revoke its access) before another host takes over"},
		{"fs.fenced-after-*", func(host results.Host) bool { return hostinfo.Served(host) || hostinfo.FUSE(host) }, nil,
			"a lost lock stops I/O on the locked file at most; the old holder is not told, and its other files still work",
			"no mount option closes this: fence the old holder before another host takes over, as locktrial explain fencing shows. " +
				"The application's own lock check only shortens it"},
		{"*-across-server-crash *-across-rolling-restart", nfs, returned("ESTALE"),
			"the server no longer knows the clients' file handles. If even ls of the mount gives ESTALE, the export came back with another fsid. " +
				"If not, the server has lost the file",
			"give the export a fixed fsid, the same on every head, and export with sync; then mount again on every host"},
		{"fs.durable-across-*", smb.with("nostrictsync"), nil,
			"the nostrictsync mount option on {hosts} keeps fsync from the server",
			withoutNostrictsync},
		{"fs.durable-across-server-crash fs.durable-across-rolling-restart", nfs, nil,
			"the server acknowledged data that was not on stable storage: an async export, or a write cache with no battery",
			"export with sync, and check the server's write cache"},
		{"fs.durable-across-server-crash fs.durable-across-rolling-restart", smb, nil,
			"the server acknowledged data that was not on stable storage: Samba's strict sync = no, or a write cache with no battery",
			"set strict sync = yes, and check the server's write cache"},
		{keptAcrossRestart, nfs4, nil,
			"the holder did not reclaim its lock in the server's grace period",
			"keep the server's record of its clients (/var/lib/nfs) across restarts, and give it a grace period of at least a lease"},
		{keptAcrossRestart, nfs3, nil,
			"the holder did not reclaim its lock in the server's grace period",
			"keep the server's record of its clients (/var/lib/nfs) across restarts, and let its sm-notify reach the clients"},
		{"fs.direct-durable-across-server-crash", smb, nil,
			"O_DIRECT passes by the client's cache only, and an SMB server may keep a write in memory until the next fsync",
			"have the application sync its direct writes, or keep it on NFSv4"},
		{keptAcrossRestart, smb.without("persistenthandles"), lockCall.and(returned("EBADF")),
			"the server's restart closed every handle, and the SMB client does not open a file again for a lock call: a standby that keeps its lock file open can never take over",
			"use a continuously available share, mounted with persistenthandles; or restart master and standby after each restart of the server"},
		{keptAcrossRestart, smb.with("soft"), calls("open").and(returned("EAGAIN", "EHOSTDOWN")),
			"the SMB mount on {hosts} is soft, as it is by default, and so fails a call while the server is away",
			"mount with hard, and test again: the locks themselves outlast a restart only with persistenthandles"},
		{keptAcrossRestart, smb.without("persistenthandles"), nil,
			"an SMB server forgets its locks when it restarts, unless the handles are persistent",
			"use a continuously available share, mounted with persistenthandles"},
	}
}
