// Package outcomes keeps what real programs did in the lab. The slow tests that run them write it, and a quick
// test holds the profiles against it.
package outcomes

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"locktrial/results"
)

// File is where the outcomes are saved, from the repository's root.
const File = "results/reference/programs/outcomes.json"

// Trial is one program on one kind of storage.
type Trial struct {
	Profile string `json:"profile"`
	// Program names what was run, and its version.
	Program string `json:"program"`
	// Storage is the label of the reference run on the same mount.
	Storage string `json:"storage"`
	// Fault is empty if both hosts stayed up.
	Fault results.FaultKind `json:"fault,omitempty"`
	// Fence names the recipe that fenced the old master, if any did.
	Fence string `json:"fence,omitempty"`
}

// Observed is what a program did.
type Observed struct {
	Trial
	// Safe says that it worked, kept to one writer, and lost nothing that it had acknowledged.
	Safe bool   `json:"safe"`
	Did  string `json:"did"`
}

// Load reads the saved outcomes.
func Load(path string) (saved []Observed, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	return saved, err
}

// Save adds an outcome to the file, in place of an earlier one of the same trial.
func Save(path string, outcome Observed) error {
	saved, err := Load(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	saved = append(slices.DeleteFunc(saved, func(old Observed) bool { return old.Trial == outcome.Trial }), outcome)
	slices.SortFunc(saved, func(a, b Observed) int {
		return cmp.Or(cmp.Compare(a.Profile, b.Profile), cmp.Compare(a.Program, b.Program), cmp.Compare(a.Fault, b.Fault),
			cmp.Compare(a.Storage, b.Storage), cmp.Compare(a.Fence, b.Fence))
	})
	data, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}
