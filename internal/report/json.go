package report

import (
	"encoding/json"
	"io"

	"locktrial/results"
)

// writeJSON writes one run as a run file, and several as an array of them.
func writeJSON(w io.Writer, columns []*column) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if len(columns) == 1 {
		return encoder.Encode(&columns[0].Run)
	}
	var runs []*results.Run
	for _, c := range columns {
		runs = append(runs, &c.Run)
	}
	return encoder.Encode(runs)
}
