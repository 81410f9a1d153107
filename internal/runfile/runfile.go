// Package runfile loads saved runs.
package runfile

import (
	"fmt"

	"locktrial/internal/textfile"
	"locktrial/results"
)

// limit is the size of the largest run file that is read.
const limit = 64 << 20

// Load reads and checks a run file. An error starts with the path.
func Load(path string) (*results.Run, error) {
	data, err := textfile.Read(path, limit)
	if err != nil {
		return nil, err
	}
	run, err := results.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}
