package probes

import (
	"locktrial/internal/base/topic"
	"locktrial/internal/race"
	"locktrial/internal/scene"
)

// The stages of the races.
const (
	handOverStage scene.Stage = iota + 1
	heldLockStage
	freeLockStage
	nameStage
	// In this stage each race runs alone, so that a quota on locks meets nothing else.
	manyLocksStage
	// Generated programs come last, so that they can leave out whatever has failed.
	generatedStage
)

// Shares returns how many shares of the races' time a race's stage gets.
func (e Entry) Shares() int {
	if e.script.Stage == heldLockStage || e.script.Stage == generatedStage {
		return 3
	}
	return 1
}

const (
	raceInManager = "A race in the server's lock manager, or between the nodes of a clustered server."
	raceAdvice    = "Do not rely on these locks. Send the run file to the vendor; a longer --race-time measures the rate more exactly."
	nameRaceCalls = "All hosts sweep through the same new names, and keep level with one another, with "
	nameAdvice    = "Do not rely on lock files here."
)

var lockRaces = []probe{{
	Name: "race-held", BearsOn: topic.Exclusion, APIs: allAPIs, Level: core, Stage: heldLockStage,
	Claim: "a held lock is refused, however often it is tried",
	Calls: "Each host holds one file alone and shares another among many readers. Several owners on the next host try both at once, up to a cap on the rate. It also " +
		"waits for a third, and now and then reads, writes, syncs, queries, unlocks and reopens them.",
	Matters: "Every standby that polls: it tries the lock thousands of times a day, and one wrong grant gives two masters.",
	Causes:  raceInManager, Advice: raceAdvice,
	Run: race.HeldLock,
}, {
	Name: "race-free", BearsOn: topic.Exclusion, APIs: allAPIs, Level: core, Stage: freeLockStage,
	Claim:   "of the hosts that go for a free lock at the same instant, only one gets it",
	Calls:   "All hosts sweep through the same free locks, keep level with one another, and hold what they win. In every fourth round one asks for a shared lock.",
	Matters: "Standbys that all try the lock when the master dies, and cron jobs that start in the same second.",
	Causes:  "A gap between checking a lock and granting it.", Advice: raceAdvice,
	Run: race.FreeLock,
}, {
	Name: "race-hand-over", BearsOn: topic.Exclusion, APIs: allAPIs, Level: core, Stage: handOverStage,
	Claim: "each unlock passes the lock, and the data under it, to the next host",
	Calls: "The hosts chase each other round a ring of files: lock, read a counter, write it plus one, fsync, unlock. Every fifth visit only reads, under a shared lock. " +
		"One ring polls and another blocks.",
	Matters: "Everything that takes a lock often: SQLite, job queues, mail spools.",
	Causes:  "A lost unlock or wake-up, or a cache that is not always refreshed when a lock is taken.", Advice: raceAdvice,
	Run: race.HandOver,
}, {
	Name: "race-many-files", BearsOn: topic.Exclusion, APIs: familyAPIs, Level: core, Stage: manyLocksStage,
	Claim: "locks on many files at once are all enforced, up to the number that the result gives",
	Calls: "A locks new files for as long as there is time, and B must then be refused each. " +
		"If the storage says that it has no room for more, and has room again after A unlocks, that is its quota.",
	Matters: "Hosts with many stores or partitions, and every program that shares the server with them.",
	Causes:  "A lock table of a fixed size, which forgets instead of refusing.", Advice: raceAdvice,
	Run: race.ManyFiles,
}, {
	Name: "race-many-ranges", BearsOn: topic.Exclusion, APIs: recordAPIs, Level: core, Stage: manyLocksStage,
	Claim:   "locks on many ranges of one file are all enforced, up to the number that the result gives",
	Calls:   "As race-many-files, with every second byte of one file.",
	Matters: "Databases that lock records, such as TDB.",
	Causes:  "A limit on the locks of one file, which forgets instead of refusing.", Advice: raceAdvice,
	Run: race.ManyRanges,
}}

var filesystemRaces = []probe{{
	Name: "fs.race-create", BearsOn: topic.Exclusion, Level: core, Stage: nameStage, Needs: []string{NewFileShared, "fs.exclusive-create"},
	Claim:   "of the hosts that create a name with O_EXCL at the same instant, exactly one wins",
	Calls:   nameRaceCalls + "O_CREAT and O_EXCL.",
	Matters: "PostgreSQL's postmaster.pid, Lucene's SimpleFSLockFactory and git.",
	Causes:  "A gap between looking a name up and creating it.", Advice: nameAdvice,
	Run: race.Create,
}, {
	Name: "fs.race-mkdir", BearsOn: topic.Exclusion, Level: core, Stage: nameStage,
	Claim:   "of the hosts that make a directory at the same instant, exactly one wins",
	Calls:   nameRaceCalls + "mkdir.",
	Matters: "Shell scripts and package managers that lock with mkdir.",
	Causes:  "A gap between looking a name up and creating it.", Advice: nameAdvice,
	Run: race.Mkdir,
}, {
	Name: "fs.race-link", BearsOn: topic.Exclusion, Level: core, Stage: nameStage, Needs: []string{"fs.hard-link"},
	Claim:   "of the hosts that link to a name at the same instant, exactly one wins",
	Calls:   nameRaceCalls + "link, each from a file of its own.",
	Matters: "Mail's dot locks, liblockfile and Python's flufl.lock.",
	Causes:  "A gap between looking a name up and creating it.", Advice: nameAdvice,
	Run: race.Link,
}, {
	Name: "fs.race-rename-noreplace", BearsOn: topic.Exclusion, Level: core, Stage: nameStage, Needs: []string{"fs.rename-noreplace"},
	Claim:   "of the hosts that rename to a name without replacing, at the same instant, exactly one wins",
	Calls:   nameRaceCalls + "renameat2 and RENAME_NOREPLACE, each from a file of its own.",
	Matters: "Programs that publish a finished file only if nobody else has, as mv -n does.",
	Causes:  "A client that looks the name up itself, and then sends a rename that replaces.", Advice: nameAdvice,
	Run: race.RenameNew,
}, {
	Name: "fs.race-rename-over", BearsOn: topic.Coherence, Level: standard, Stage: nameStage, Needs: []string{"fs.atomic-rename"},
	Claim:   "a reader always opens one whole version, however often the name is replaced",
	Calls:   "A renames new versions over four names as fast as it can, while the other hosts open and read them.",
	Matters: "Lucene's commits, Kafka's checkpoints, and every safe save of a configuration file.",
	Causes:  "A rename that removes the old name first.", Advice: "Make readers take a lock, or try again when the name is missing.",
	Run: race.RenameOver,
}}
