package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

//go:generate go test -run TestSchemaIsInStepWithTheTypes . -update

// ErrOtherJSON is in the error for sound JSON that was never a run file, as opposed to a damaged one.
var ErrOtherJSON = errors.New("not a locktrial run file")

// Decode reads a run file from UTF-8 text. It ignores fields that it does not know, as a later
// release may add some, and refuses whatever could make a run look better than it was.
func Decode(data []byte) (*Run, error) {
	if err := checkSize(data); err != nil {
		return nil, err
	}
	// Unmarshal leaves a list alone if its key is missing, and makes it nil for null. So a list that
	// still has this placeholder's capacity and no items was missing.
	run := &Run{Hosts: make([]Host, 0, 1), Probes: make([]Probe, 0, 1)}
	err := json.Unmarshal(data, run)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, explainSyntax(data, syntax)
	}
	if date, ok := errors.AsType[*time.ParseError](err); ok {
		return nil, fmt.Errorf("started is %q: want a time such as 2026-01-31T09:30:00Z", date.Value)
	}
	// Unmarshal goes on after a field of the wrong type, so another kind of file is still recognised.
	wrong, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err != nil && !wrongType:
		return nil, err
	case wrongType && wrong.Field == "":
		return nil, fmt.Errorf("%w: it is not a JSON object", ErrOtherJSON)
	case run.Format < 1 && len(run.Probes) == 0:
		return nil, fmt.Errorf(`%w: it has no whole "format" number`, ErrOtherJSON)
	case run.Format < 1:
		return nil, errors.New(`not a locktrial run file: it has no whole "format" number`)
	case run.Format > Format:
		return nil, fmt.Errorf("format %d is newer than this locktrial reads (%d): upgrade locktrial", run.Format, Format)
	case wrongType:
		return nil, fmt.Errorf("line %d: %s cannot be a JSON %s", lineAt(data, wrong.Offset), wrong.Field, wrong.Value)
	case len(run.Hosts) == 0 && cap(run.Hosts) == 1, len(run.Probes) == 0 && cap(run.Probes) == 1:
		return nil, errors.New(`not a locktrial run file: it lacks "hosts" or "probes"`)
	}
	if err := run.validate(); err != nil {
		return nil, err
	}
	return run, nil
}

// explainSyntax names the usual causes of invalid JSON. The error has only its text to tell them apart.
func explainSyntax(data []byte, err *json.SyntaxError) error {
	switch text := bytes.TrimSpace(data); {
	case len(text) == 0:
		return errors.New("the file is empty")
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("not UTF-8 text, or UTF-16 text with a byte order mark")
	case text[0] != '{':
		return errors.New("not a locktrial run file: it is not a JSON object")
	case strings.Contains(err.Error(), "after top-level value"):
		return fmt.Errorf("line %d: more text follows the run: a file holds one run", lineAt(data, err.Offset))
	case err.Offset >= int64(len(data)) && !bytes.HasSuffix(text, []byte("}")), strings.Contains(err.Error(), "unexpected end"):
		return errors.New("the file is truncated: it ends in the middle of the JSON")
	}
	return fmt.Errorf("line %d: not valid JSON: %w", lineAt(data, err.Offset), err)
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}
