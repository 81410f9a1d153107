package generated

import (
	"math/bits"
	"slices"

	"locktrial/results"
)

// Features is a set of kinds of call. A program with none takes exclusive locks on a whole file without waiting,
// unlocks and closes, with one process on each host.
type Features uint64

// The features.
const (
	sharedLocks Features = 1 << iota
	ranges
	farRanges
	conversions
	splits
	waits
	abandonedWaits
	killedHolders
	queries
	neighbours
	secondOpens
	strayUnlocks
	touches
	twoFiles
	concurrent
	newLockFile
	lockFileData
	dataFiles
	readsWithoutStat
	unsynced
	appends
	resizing
	resizingWithoutStat
	allocation
	directIO
	mappings
	largeIO
	exclusiveCreate
	mkdirs
	links
	symlinks
	renamesToNew
	renamesOfDirectories
	renamesAway
	removals
	endOfFeatures

	lockFeatures = lockFileData - 1
	dataFeatures = exclusiveCreate - lockFileData
	nameFeatures = endOfFeatures - exclusiveCreate
)

// Feature says what one kind of call means outside this package.
type Feature struct {
	// Name is saved in run files.
	Name results.Feature
	// Probes are the named probes of these calls: an id, or a behaviour of the program's lock API. If one has failed,
	// no program uses the feature. An application makes the calls if its profile needs one of them. If there are
	// none, any application may.
	Probes []string
	// Lenient is for calls on which much storage departs from POSIX. A failure that needs them is only standard,
	// unless it gives two holders.
	Lenient bool
}

var features = map[Features]Feature{
	sharedLocks:    {Name: "shared locks", Probes: []string{"shared"}},
	ranges:         {Name: "ranges", Probes: []string{"ranges"}},
	farRanges:      {Name: FarRanges, Probes: []string{"large-offset"}, Lenient: true},
	conversions:    {Name: "conversions", Probes: []string{"relock", "upgrade", "downgrade"}, Lenient: true},
	splits:         {Name: "splits", Probes: []string{"split", "model"}, Lenient: true},
	waits:          {Name: "blocking calls", Probes: []string{"blocks"}},
	abandonedWaits: {Name: "abandoned waits", Probes: []string{"abandoned-wait"}, Lenient: true},
	killedHolders:  {Name: "killed holders", Probes: []string{"released-on-kill"}},
	queries:        {Name: "queries", Probes: []string{"query", "query-shared"}, Lenient: true},
	neighbours: {
		Name: "several processes on a host", Probes: []string{"exclusive-same-host", "last-reader", "only-owner-releases"},
	},
	secondOpens:  {Name: "second descriptors", Probes: []string{"any-close-releases", "follows-open-file"}, Lenient: true},
	strayUnlocks: {Name: "unlocks of nothing", Probes: []string{"only-owner-releases"}, Lenient: true},
	touches:      {Name: "other calls on the lock file"},
	twoFiles:     {Name: "two lock files"},
	concurrent:   {Name: "calls at the same time"},
	newLockFile:  {Name: "a lock file that two hosts make at once", Probes: []string{"fs.new-file-shared"}, Lenient: true},

	lockFileData:        {Name: "data in the lock file", Probes: []string{"coherent", "coherent-after-stat"}},
	dataFiles:           {Name: "data in other files", Probes: []string{"fs.close-to-open"}},
	readsWithoutStat:    {Name: "reads without fstat", Probes: []string{"coherent"}},
	unsynced:            {Name: "unsynced writes", Probes: []string{"coherent-unsynced"}, Lenient: true},
	appends:             {Name: "appends", Probes: []string{"coherent-append"}, Lenient: true},
	resizing:            {Name: "ftruncate"},
	resizingWithoutStat: {Name: "ftruncate without fstat", Probes: []string{"coherent-truncate"}, Lenient: true},
	allocation:          {Name: "fallocate"},
	directIO:            {Name: "direct I/O", Probes: []string{"fs.direct-aio", "fs.direct-sectors"}, Lenient: true},
	mappings:            {Name: "mappings", Probes: []string{"coherent-mmap", "fs.shared-mapping"}, Lenient: true},
	largeIO:             {Name: "large reads and writes"},

	exclusiveCreate:      {Name: "O_EXCL", Probes: []string{"fs.exclusive-create", "fs.race-create", "fs.new-file-shared"}},
	mkdirs:               {Name: "mkdir", Probes: []string{"fs.race-mkdir"}},
	links:                {Name: "link", Probes: []string{"fs.hard-link", "fs.race-link"}},
	symlinks:             {Name: "symlink", Probes: []string{"fs.symlink-lock"}},
	renamesToNew:         {Name: "RENAME_NOREPLACE", Probes: []string{"fs.rename-noreplace", "fs.race-rename-noreplace"}},
	renamesOfDirectories: {Name: "renames of directories to one name", Probes: []string{"fs.rename-loser-reads"}},
	renamesAway:          {Name: "renames of one file", Probes: []string{"fs.rename-claims"}},
	removals:             {Name: "removals of one name", Lenient: true},
}

// Find returns a feature by its name. One from a later release has no probes, so any application may use it.
func Find(name results.Feature) Feature {
	for _, feature := range features {
		if feature.Name == name {
			return feature
		}
	}
	return Feature{Name: name}
}

// FarRanges is the feature of ranges beyond 2 GiB.
const FarRanges results.Feature = "ranges beyond 2 GiB"

// BreaksAPI reports whether a departure concerns all who use its lock API. Two holders do, since another program or an
// accident can make the calls that free a lock. But a program chooses its own offsets, so they do not if the failure
// comes each time with far ranges, and not with near ones.
func BreaksAPI(d results.Departure) bool {
	return d.Harm == results.TwoHolders && (d.OneIn != 1 || !slices.Contains(d.Uses, FarRanges))
}

// All returns every feature.
func All() []Feature { return (endOfFeatures - 1).list() }

// WithoutLocks returns the features on which the programs that take no lock are built.
func WithoutLocks() []Feature { return (dataFiles | nameFeatures).list() }

func (f Features) list() (all []Feature) {
	for _, one := range f.each() {
		all = append(all, features[one])
	}
	return all
}

func (f Features) has(all Features) bool { return f&all == all }

// each returns the members of the set.
func (f Features) each() (members []Features) {
	for ; f != 0; f &= f - 1 {
		members = append(members, 1<<bits.TrailingZeros64(uint64(f)))
	}
	return members
}

func (f Features) names() (names []results.Feature) {
	for _, one := range f.each() {
		names = append(names, features[one].Name)
	}
	return names
}

func (f Features) lenient() bool {
	return slices.ContainsFunc(f.each(), func(one Features) bool { return features[one].Lenient })
}

// when returns the set if the condition holds, and otherwise none.
func (f Features) when(holds bool) Features {
	if holds {
		return f
	}
	return 0
}
