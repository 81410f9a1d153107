package report

import (
	"fmt"

	"locktrial/internal/base/input"
	"locktrial/internal/fault"
	"locktrial/matrix"
	"locktrial/results"
)

// maxRunFileSize is the size of the largest run file that is read.
const maxRunFileSize = 64 << 20

// Load reads and checks a run file. An error starts with the path.
func Load(path string) (*results.Run, error) {
	data, err := input.ReadText(path, maxRunFileSize)
	if err != nil {
		return nil, err
	}
	run, err := results.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	fault.JudgeAgain(run)
	matrix.RestoreQuestion(run)
	return matrix.Derive(run), nil
}
