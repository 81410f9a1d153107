package matrix

import (
	"slices"

	"locktrial/internal/base/hostinfo"
	"locktrial/results"
)

// serverCauses are those of particular servers. They come before the causes that hold for FUSE or NFS at large.
func serverCauses() []cause {
	cached := "*.coherent* *.contention *.race-hand-over fs.close-to-open* fs.atomic-rename fs.race-rename-over fs.direct-aio"
	untuned := func(host results.Host) bool {
		tuned := []string{"attribute-timeout=0", "auto-invalidation=yes", "performance.write-behind=off", "performance.quick-read=off", "performance.stat-prefetch=off"}
		return gluster(host) && slices.ContainsFunc(tuned, not(among(host.Options)))
	}
	return []cause{
		{cached, untuned, staleRead.or(says("did not show")).or(returned("ESTALE", "ENOENT")),
			"the GlusterFS client on {hosts} keeps data and attributes in its own caches and in the kernel's, and taking a lock refreshes neither",
			withoutGlusterCaches},
		{cached, gluster.with("features.ctime=on"), staleRead,
			"with features.ctime, a file's mtime comes from the writer's clock and never goes back. A write from a host whose clock is behind " +
				"leaves it as it was, and the kernel on {hosts} then keeps its cached pages",
			"turn off features.ctime with gluster volume set; or mount with direct-io-mode=enable, which rules out shared mappings"},
		{lockFileFenced, gluster.with("client.strict-locks=off"), nil,
			"a GlusterFS brick frees the locks of a client that it has lost, and the client then reopens its files without them",
			"turn on client.strict-locks with gluster volume set, which does it for all volumes of the cluster, and mount again"},
		{"*.kept-across-server-crash", gluster, says("got the lock"),
			"a GlusterFS brick keeps its locks in memory, and its clients do not take them again after it has restarted",
			"restart master and standby after each restart of the brick"},
		{"fs.stable-across-server-crash", gluster, returned("EBADFD"),
			"with client.strict-locks, the GlusterFS client does not reopen a locked file after its brick has restarted, so the descriptor is dead",
			"this keeps a master that has lost its lock from writing to the locked file, so leave it on, and have the master restarted when it fails"},
		{"*.model", gluster, returned("EAGAIN", "EACCES"),
			"the GlusterFS brick refused a range that was free: it can keep a write lock on bytes that were converted to a read lock",
			"no option mends this. Programs that never convert part of a lock do not meet it"},
		{"flock.exclusive", moose.with("mfsnobsdlocks"), keptLocal,
			"the mfsnobsdlocks mount option on {hosts} keeps flock locks from the master", "mount without mfsnobsdlocks on every host"},
		{"*.exclusive", moose.with("mfsnoposixlocks"), keptLocal,
			"the mfsnoposixlocks mount option on {hosts} keeps fcntl locks from the master", "mount without mfsnoposixlocks on every host"},
		{"*.coherent *.coherent-after-stat *.coherent-unsynced *.contention", moose.with("mfscachemode=DIRECT"), staleRead,
			"with mfscachemode=DIRECT on {hosts}, taking a lock does not refresh what the MooseFS client knows of a file", "mount with the default mfscachemode=AUTO"},
		{"fs.direct-aio fs.direct-durable-*", moose, silent,
			"the MooseFS client accepts O_DIRECT, but keeps the write in its own cache until the file is synced or closed",
			"no mount option mends this: have the application sync its direct writes, as Artemis does and Qpid does not"},
		{"fcntl.any-close-releases", moose, silent,
			"the MooseFS client frees a lock only when a descriptor is closed through which locks were taken",
			"have the application unlock, or close the descriptor that it locked; few rely on any other"},
		{noTakeover, moose, silent,
			"the MooseFS master keeps a silent client's session, with its locks, for SESSION_SUSTAIN_TIME, which is a day by default",
			"set SESSION_SUSTAIN_TIME in mfsmaster.cfg to the longest takeover that you can bear; the least is 60"},
		{lockFileFenced, moose, nil,
			"once the MooseFS master has dropped a client's session with its locks, the client starts a new one, and its descriptors go on working",
			"fence the old holder (power it off, or revoke its access) before SESSION_SUSTAIN_TIME is over"},
		{cached, hostinfo.CephFS, staleRead.or(says("impossible count")),
			"the CephFS client in the kernel of {hosts} ends a read at the size that it last knew, so it misses what another host has added to a file that both have open",
			"use a kernel without this fault: Linux 5.10.223 passes, and 6.1.195 and 6.12.122 fail"},
		{noTakeover, hostinfo.CephFS, silent,
			"the Ceph MDS keeps a silent client's locks until it evicts the client, after session_autoclose, which is 300 s by default",
			"lower it with ceph fs set NAME session_autoclose 60, or raise --fault-timeout above it"},
		{"*.model *.downgrade *.sqlite-ladder", nfs4, returned("EAGAIN", "EACCES"),
			"the server refused a lock that nothing was in the way of. NFS-Ganesha 4.3, which is inside many products, does so after a write lock has become a read lock",
			"no mount option mends this: have the server corrected, for which locktrial reproduce writes a script. Programs that never convert a lock do not meet it"},
	}
}
