package probes

import "locktrial/results"

// Package rehearsal plays the faults, and decides these probes by their names.
var faultProbes = []probe{{
	Name: "takeover-after-partition", APIs: familyAPIs, Level: core, Fault: results.Partition,
	Claim:   "with the holder cut off from the storage, the standby gets the lock",
	Calls:   "A holds the lock and writes records, and is cut off. B polls until --fault-timeout. Records the time.",
	Matters: "Every standby: without it, a master's network fault stops the service until somebody steps in.",
	Causes:  "NFSv3 has no lease, and SMB servers keep a silent client's locks for as long as its connection seems open.",
	Advice:  "Use NFSv4, or a cluster manager that powers the old master off and clears its locks on the server.",
}, {
	Name: "fenced-after-partition", APIs: familyAPIs, Level: core, Fault: results.Partition,
	Claim:   "after a takeover, the old holder cannot write to the locked file",
	Calls:   "After the heal, and proof that A reaches the server again, A writes and syncs through its locked descriptor: while B holds the lock, and after B has unlocked. Both must fail, and B's bytes be intact.",
	Matters: "Programs that keep their data in the file that they lock: SQLite, bbolt, etcd.",
	Causes:  "recover_lost_locks=Y on NFSv4. NFSv3 and SMB clients do not learn that a lock is gone.",
	Advice:  "Set nfs.recover_lost_locks=N, and have the old master powered off before a takeover.",
}, {
	Name: "fs.fenced-after-partition", Level: standard, Fault: results.Partition,
	Claim:   "after a takeover, the old holder cannot write to other files either",
	Calls:   "A goes on writing its journal through the heal, and writes through a fresh descriptor too. Records how many writes that began after B's takeover were acknowledged.",
	Matters: "ActiveMQ, Artemis, Qpid and Lucene, which lock one file and write to others. This is how an old master corrupts the journal.",
	Causes:  "NFSv4 fails I/O only on the file whose lock was lost.",
	Advice:  "Have the old master powered off before a takeover. A keep-alive shortens the overlap and does not close it.",
}, {
	Name: "fs.loss-noticed", Level: trait, Fault: results.Partition,
	Claim:   "a stat of the lock file shows the old holder that another host has taken over",
	Calls:   "B writes and syncs the lock file when it takes over. After the heal A polls stat, then tries a read, F_GETLK and locking again. Records how soon it could know.",
	Matters: "The keep-alive of ActiveMQ and Artemis.",
	Causes:  cachedOnNFS,
	Advice:  shortenCache,
}, {
	Name: "kept-across-brief-partition", APIs: familyAPIs, Level: core, Fault: results.Partition,
	Claim:   "a brief cut loses nothing",
	Calls:   "A is cut off for a sixth of the lease, or 2 s where there is none. B is never granted, no write fails, and A still writes to the locked file. Records the stall.",
	Matters: "Every master, whenever a switch or a bond fails over.",
	Causes:  "A soft mount with a short timeout, or a server that drops locks with the connection.",
	Advice:  "Mount with hard, or lengthen timeo.",
}, {
	Name: "takeover-after-host-crash", APIs: familyAPIs, Level: core, Fault: results.HostCrash,
	Claim:   "with the holder's host off and staying off, the standby gets the lock",
	Calls:   "A holds the lock and loses power. B polls until --fault-timeout. Records the time. A clean shutdown, or an early return, is inconclusive.",
	Matters: "Every standby, and IBM MQ, which requires it by name.",
	Causes:  "NFSv3 and SMB servers keep a dead client's locks until it comes back.",
	Advice:  "Use NFSv4, or a cluster manager that clears the dead host's locks on the server.",
}, {
	Name: "fs.durable-across-host-crash", Level: core, Fault: results.HostCrash,
	Claim:   "the standby reads every record that the dead host had synced",
	Calls:   "A writes and syncs numbered records until it loses power. B reads those that were acknowledged.",
	Matters: "Every store that fails over.",
	Causes:  "An fsync that stops at the client: nostrictsync on SMB, or a FUSE filesystem with a write-back cache.",
	Advice:  "Remove the option, and mount again on every host.",
}, {
	Name: "kept-across-server-crash", APIs: familyAPIs, Level: core, Fault: results.ServerCrash,
	Claim:   "a lock outlives a crash of the server",
	Calls:   "A holds the lock while the server crashes and returns. B polls until it can lock a free file again, and is never granted. A still writes. Records the longest stall.",
	Matters: "Every master, at each reboot or takeover of the filer.",
	Causes:  "A server that forgets its clients or has no grace period; on NFSv3, a lost reboot notice from rpc.statd.",
	Advice:  "Keep the server's /var/lib/nfs on stable storage that moves with the service, and let it reach rpc.statd on the clients.",
}, {
	Name: "fs.stable-across-server-crash", Level: standard, Fault: results.ServerCrash,
	Claim:   "an idle locked file keeps its mtime and inode across a crash of the server, and its descriptor stays valid",
	Calls:   "A asks the server about the file, by name and by descriptor, before and after.",
	Matters: "The keep-alive of ActiveMQ and Artemis, which would stop the master at each failover of the filer.",
	Causes:  "An export whose fsid changes, or times that were only in the server's memory.",
	Advice:  "Give the export a fixed fsid, the same on each head, and export with sync.",
}, {
	Name: "fs.durable-across-server-crash", Level: core, Fault: results.ServerCrash,
	Claim:   "every acknowledged record and created file outlives a crash of the server",
	Calls:   "A writes records with fsync, O_SYNC and O_DIRECT, and creates files, until its I/O stalls. B first reads them after the restart.",
	Matters: "Every store. A broker has told its producers that these messages are safe.",
	Causes:  "An async export, strict sync = no in Samba, sync=disabled in ZFS, or a write cache without a battery.",
	Advice:  "Export with sync, and check each cache between the server and its disks.",
}}
