package learn

import (
	"locktrial/internal/base/proc"
	"locktrial/results"
)

// habit is something that a program does, and that storage can get wrong.
type habit int

const (
	locks habit = iota
	shares
	blocks
	locksRanges
	queries
	upgrades
	downgrades
	unlocksSeveral
	unlocksPart
	locksDirectory
	locksReadOnly
	opensLockToWrite
	readsUnderLock
	readsAfterFstat
	asksSize
	looksUpUnderLock
	looksUpUnderOneLock
	listsForNews
	setsTimes
	makesDirectories
	pollsLockFile
	pollsForName
	pollsForChange
	createsExclusively
	links
	symlinks
	locksWithSymlink
	renames
	renamesOverOpenFile
	publishesDirectory
	claimsByRename
	renamesWithoutReplacing
	changesMode
	watches
	mapsAFile
	mapsShared
	readsMapping
	writes
	writesLockedFile
	writesOtherFiles
	writesReadOnlyFile
	appends
	appendsUnlocked
	truncatesWithoutFstat
	writesDirectly
	writesSectors
	syncsDirectory
	syncsOtherwise
	submitsWrites
	callsMsync
	callsFsync
	callsFdatasync
	opensWithSync
	opensWithDataSync
)

// rule is what a profile must say if a program has one of the habits.
type rule struct {
	aspect results.Aspect
	// In name, needs and why, API stands for the lock API. KIND stands for flock, or for fcntl in place of any other API.
	name   string
	habits []habit
	// apis, if set, are the only ones that the rule is for.
	apis           []proc.API
	needs          []string
	why, condition string
	optional       bool
	// underLock leaves the rule out for a program that takes no lock.
	underLock bool
}

var (
	anyAPI     = []proc.API{proc.Flock, proc.Fcntl, proc.OFD}
	onlyFlock  = []proc.API{proc.Flock}
	recordAPIs = []proc.API{proc.Fcntl, proc.OFD}
	syncs      = []habit{
		callsFsync, callsFdatasync, callsMsync, opensWithSync, opensWithDataSync, syncsDirectory, syncsOtherwise,
	}
)

const (
	locking  = results.AspectLocking
	failover = results.AspectFailover
	latency  = results.AspectLatency

	fenceIt    = "Fence the old holder before another starts."
	guessLimit = "The limit is a guess: set the one that you need."
)

func lockingRule(name string, h habit, apis []proc.API, why string, needs ...string) rule {
	return rule{aspect: locking, name: name, habits: []habit{h}, apis: apis, why: why, needs: needs}
}

func (r rule) unless(condition string) rule {
	r.condition = condition
	return r
}

func latencyRule(name string, h habit, benchmark, why string) rule {
	return rule{aspect: latency, name: name, habits: []habit{h}, needs: []string{benchmark}, why: why, condition: guessLimit}
}

// rules has a condition wherever a trace cannot tell whether the program depends on what it does.
var rules = []rule{
	lockingRule("API-excludes", locks, anyAPI, "It takes API locks, which must keep other hosts out and come free when it ends.",
		"API.exclusive", "API.exclusive-same-host", "API.contention", "API.released-on-close", "API.released-on-kill"),
	lockingRule("flock-second-start", locks, onlyFlock, "A second instance on the holder's host is refused and closes the file, which must not free the lock.", "flock.only-owner-releases"),
	{aspect: locking, name: "KIND-held-for-long", habits: []habit{locks}, needs: []string{"KIND.held-past-lease"}, optional: true, why: "A lock may be held for hours."},
	lockingRule("API-shared", shares, anyAPI, "It takes read locks.", "API.shared"),
	lockingRule("API-blocks", blocks, anyAPI, "It waits in its lock call, and must be woken.", "API.blocks"),
	lockingRule("API-ranges", locksRanges, recordAPIs, "It locks ranges of a file.", "API.ranges"),
	lockingRule("API-query", queries, recordAPIs, "It asks whether a lock is held.", "API.query", "API.query-shared"),
	lockingRule("API-upgrade", upgrades, recordAPIs, "It turns a read lock into a write lock in place.", "API.upgrade"),
	lockingRule("API-downgrade", downgrades, recordAPIs, "It turns a write lock into a read lock in place.", "API.downgrade"),
	lockingRule("API-merge", unlocksSeveral, recordAPIs, "It frees several ranges in one call.", "API.merge"),
	lockingRule("API-split", unlocksPart, recordAPIs, "It frees a part of a range.", "API.split"),
	lockingRule("directory-lock", locksDirectory, onlyFlock, "It locks a directory, which NFS and SMB do on one host only.", "flock.directory"),
	lockingRule("read-only-descriptor", locksReadOnly, onlyFlock, "It takes an exclusive flock on a file that it has opened only for reading.", "flock.read-only-fd").
		unless("Have it open the lock file for writing, unless it does that by itself after EBADF."),
	lockingRule("one-account", opensLockToWrite, nil, "Each host opens the same lock file for writing.", "fs.shared-ownership").
		unless("Give its account the same uid and gid on every host."),
	lockingRule("API-fresh-data", readsUnderLock, anyAPI, "Under its lock it reads what the last holder may have written.", "API.coherent"),
	lockingRule("fresh-data-after-fstat", readsAfterFstat, []proc.API{proc.Fcntl},
		"Under its lock it calls fstat, and then reads what the last holder may have written.",
		"fcntl.coherent-after-stat"),
	lockingRule("API-fresh-size", asksSize, anyAPI,
		"Under its lock it calls fstat on a file that it writes.", "API.coherent").
		unless("Check that it does not rely on the size or the times that it gets."),
	lockingRule("KIND-fresh-names", looksUpUnderLock, anyAPI,
		"Under its lock it looks for a file that another holder may have left.", "KIND.coherent-create"),
	lockingRule("KIND-fresh-names-once", looksUpUnderOneLock, anyAPI,
		"It takes its lock once, and looks for a file that another holder may have left.", "KIND.coherent-create").
		unless("If hosts run it in turn, check that it does no harm when it misses a new file for a minute."),
	lockingRule("fresh-listings", listsForNews, nil,
		"It lists a directory to which another host may add.", "fs.prompt-list").
		unless("If another host adds a file there, it may be seen a minute late."),
	lockingRule("sets-times", setsTimes, nil,
		"It sets the times of files, as programs do to show that they are alive.", "fs.prompt-mtime").
		unless("If another host reads those times, it may see them a minute late."),
	lockingRule("KIND-appends", appends, anyAPI, "It appends to the file that it has locked.", "KIND.coherent-append"),
	lockingRule("KIND-truncates", truncatesWithoutFstat, anyAPI, "It cuts the file that it has locked, with no fstat since the lock.", "KIND.coherent-truncate").
		unless("If another host can write that file after this one has opened it, have it call fstat before ftruncate."),
	lockingRule("unlocked-appends", appendsUnlocked, nil, "It appends to a file while it holds no lock.", "fs.atomic-append").
		unless("Give each host a file of its own, or lines may be lost."),
	lockingRule("inotify", watches, nil, "It watches files with inotify.", "fs.notifies").
		unless("If another host changes those files, have it poll: it is not told."),
	lockingRule("lock-file-times", pollsLockFile, nil, "It keeps looking at its lock file, as programs do that stop when the file seems to change.", "fs.stable-times", "fs.stable-creation-time").
		unless("Check that it does not stop by mistake when the lock file's times move."),
	lockingRule("waits-for-a-file", pollsForName, nil, "It keeps looking for a file that does not exist.", "fs.prompt-create").
		unless("If another host makes that file, it may be seen a minute late."),
	lockingRule("waits-for-a-change", pollsForChange, nil, "It keeps looking at a file that it does not write.", "fs.prompt-mtime").
		unless("If another host changes that file, it may be seen a minute late."),
	lockingRule("exclusive-create", createsExclusively, nil, "It creates files with O_EXCL, which only one host may win.", "fs.exclusive-create", "fs.race-create"),
	lockingRule("directories", makesDirectories, nil, "It makes directories, which only one host may win.",
		"fs.exclusive-create", "fs.race-mkdir"),
	lockingRule("links", links, nil, "It makes hard links, which only one host may win.", "fs.hard-link", "fs.race-link"),
	lockingRule("symlinks", symlinks, nil, "It makes symbolic links.", "fs.symlink"),
	lockingRule("symlink-lock", locksWithSymlink, nil, "It may use a symbolic link as a lock, which only one host may win.", "fs.symlink-lock"),
	lockingRule("renames-over-open-file", renamesOverOpenFile, nil, "It renames a file over one that it has open.", "fs.rename-over-open"),
	lockingRule("claims-by-rename", claimsByRename, nil, "It renames a file that it did not make, which only one host may win.", "fs.rename-claims"),
	lockingRule("publishes-a-directory", publishesDirectory, nil,
		"It renames a directory to a name that it has found missing, as caches do.", "fs.rename-loser-reads").
		unless("If two hosts can publish the same name, check that the loser goes on when it cannot open the winner's files."),
	lockingRule("renames", renames, nil, "It renames files, and a reader must find the old one or the new.", "fs.atomic-rename"),
	lockingRule("rename-without-replacing", renamesWithoutReplacing, nil, "It renames with RENAME_NOREPLACE.", "fs.rename-noreplace").
		unless("Check that it has another way when that gives EINVAL."),
	{aspect: locking, name: "rename-race", habits: []habit{renamesWithoutReplacing}, optional: true,
		needs: []string{"fs.race-rename-noreplace"}, why: "Only one host may win a rename with RENAME_NOREPLACE.",
		condition: "Check that no two hosts rename to one name at the same time."},
	lockingRule("modes", changesMode, nil, "It sets the modes of its files.", "fs.chmod").unless("Check that it goes on when chmod fails or has no effect."),
	lockingRule("read-only-files", writesReadOnlyFile, nil, "It writes to a file whose mode does not allow that.", "fs.read-only-create"),
	lockingRule("mappings", mapsAFile, nil, "It maps files with MAP_SHARED.", "fs.shared-mapping"),
	lockingRule("shared-mapping", mapsShared, nil, "It writes through a shared mapping.", "fcntl.coherent-mmap").
		unless("Use those files from one host at a time: hosts do not share memory, even where locks refresh a mapping."),
	lockingRule("fresh-mapping", readsMapping, nil,
		"It reads through a mapping a file that it also writes or locks.", "fcntl.coherent-mmap").
		unless("Check that it maps the file anew each time that another host may have written it."),
	lockingRule("files-visible", writes, nil, "The next host opens the files that it wrote.", "fs.close-to-open"),
	lockingRule("direct-writes", writesDirectly, nil, "It writes with O_DIRECT.", "fs.direct-aio"),
	lockingRule("direct-sectors", writesSectors, nil, "Some of its direct writes are not multiples of 4 KiB.", "fs.direct-sectors"),
	lockingRule("directory-sync", syncsDirectory, nil, "It syncs directories.", "fs.directory-sync").unless("Check that it goes on when that fails."),

	{aspect: failover, name: "KIND-takeover", habits: []habit{locks}, needs: []string{"KIND.takeover-after-partition", "KIND.takeover-after-host-crash"},
		why: "No other host can go on until the storage frees the lock of one that is gone."},
	{aspect: failover, name: "KIND-readers-freed", habits: []habit{shares},
		needs: []string{"KIND.shared-freed-after-partition", "KIND.shared-freed-after-host-crash"},
		why:   "No other host can write until the storage frees the read lock of one that is gone."},
	{aspect: failover, name: "KIND-lock-kept", habits: []habit{locks}, needs: []string{"KIND.kept-across-brief-partition", "KIND.kept-across-server-crash"},
		why: "If a short outage frees the lock, a second host can take it."},
	{aspect: failover, name: "KIND-locked-file-fenced", habits: []habit{writesLockedFile}, needs: []string{"KIND.fenced-after-partition"},
		why: "It writes to the file that it locks, and must not after it has lost the lock."},
	{aspect: failover, name: "old-writer-stops", habits: []habit{writesOtherFiles}, underLock: true, needs: []string{"fs.fenced-after-partition"},
		why: "It writes to files that no lock covers, which it still can after it has lost its lock.", condition: fenceIt},
	{aspect: failover, name: "durable", habits: syncs, needs: []string{"fs.durable-across-host-crash", "fs.durable-across-server-crash"},
		why: "It trusts what it has synced."},
	{aspect: failover, name: "aio-durable", habits: []habit{submitsWrites},
		needs: []string{"fs.durable-across-host-crash", "fs.durable-across-server-crash"},
		why:   "It writes with io_submit, whose requests can ask for a sync."},
	{aspect: failover, name: "direct-durable", habits: []habit{writesDirectly}, needs: []string{"fs.direct-durable-across-host-crash", "fs.direct-durable-across-server-crash"},
		why: "It may trust a direct write without a sync.", condition: "Check that it syncs each direct write before it relies on it."},

	latencyRule("fsync", callsFsync, "sync.fsync", "It waits for fsync."),
	latencyRule("fdatasync", callsFdatasync, "sync.fdatasync", "It waits for fdatasync."),
	latencyRule("msync", callsMsync, "sync.fdatasync", "It waits for msync, which does the work of fdatasync."),
	latencyRule("o-sync", opensWithSync, "sync.o-sync", "It waits for writes with O_SYNC."),
	latencyRule("o-dsync", opensWithDataSync, "sync.o-dsync", "It waits for writes with O_DSYNC."),
	latencyRule("direct", writesDirectly, "sync.direct-aio", "It waits for direct writes."),
}
