package probes

import (
	"strings"

	"locktrial/internal/base/topic"
	"locktrial/internal/generated"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
)

// The behaviour of the probes that play generated programs, and the id of the one that takes no lock.
const (
	Generated      = "generated"
	GeneratedFiles = "fs.generated"
)

const (
	generatedMatters = "Every program that makes the calls of the failure. It finds what the other probes did not think of."
	generatedCauses  = "None in particular. The summary names the harm, and the kinds of call that it takes."
	generatedAdvice  = "locktrial reproduce writes the shortest program for the vendor, and --seed repeats the search."
)

var modelProbes = []probe{{
	Name: "model", BearsOn: topic.Locking, APIs: recordAPIs, Level: standard, Seeded: true, Placement: scene.AllHosts,
	Claim: "a random sequence of range locks from all hosts agrees with a model of POSIX locks",
	Calls: "After five fixed conversions and a split, two generated programs try and unlock parts of eight bytes, in an order that --seed fixes. " +
		"A disagreement is shrunk to a few calls.",
	Matters: "Any program that holds more than one range at a time.",
	Causes:  smbRanges, Advice: generatedAdvice,
	Run: generated.Ranges,
}}

var generatedLockProbes = []probe{{
	Name: Generated, BearsOn: topic.Locking, APIs: allAPIs, Level: standard, Seeded: true, Stage: generatedStage,
	Claim: "programs that lock correctly behave as on a local disk",
	Calls: "Processes on all hosts try, wait for, convert and give up locks, are interrupted and killed, and read and change data under the locks, " +
		"in programs that --seed fixes. A failure is core, unless it takes calls on which much storage departs from POSIX and gives no second holder.",
	Matters: generatedMatters, Causes: generatedCauses, Advice: generatedAdvice,
	Run: generated.Locks,
}}

var generatedFileProbes = []probe{{
	Name: GeneratedFiles, BearsOn: topic.Coherence, Level: standard, Seeded: true, Stage: generatedStage,
	Claim: "programs that hand data over by close and open, or race for a name, behave as on a local disk",
	Calls: "Processes on all hosts take turns to open, read or change, and close files, and two hosts make or take away the same names at once, " +
		"in programs that --seed fixes. A failure's level is as for API.generated.",
	Matters: generatedMatters, Causes: generatedCauses, Advice: generatedAdvice,
	Run: generated.Files,
}}

// Named returns the id that a name in generated.Feature stands for under a lock API. Some behaviours are tested for
// fcntl alone, which then speaks for the others.
func Named(api call.API, name string) string {
	switch {
	case strings.HasPrefix(name, "fs."):
		return name
	case Find(ID(api, name)).Kind != "":
		return ID(api, name)
	}
	return ID(call.Fcntl, name)
}
