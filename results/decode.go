package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

//go:generate go test -run TestSchemaIsInStepWithTheTypes . -update

// Decode reads a run file from UTF-8 text. It ignores fields that it does not know, as a later
// release may add some, and refuses whatever could make a run look better than it was.
func Decode(data []byte) (*Run, error) {
	if err := recognise(data); err != nil {
		return nil, err
	}
	run, err := unmarshal(data)
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		data = plainIntegers(data)
		run, err = unmarshal(data)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("line %d: %s cannot be a JSON %s", lineAt(data, wrong.Offset), strings.TrimPrefix(wrong.Field, "Run."), wrong.Value)
	}
	if err != nil {
		return nil, err
	}
	if err := run.validate(); err != nil {
		return nil, err
	}
	return run, nil
}

func unmarshal(data []byte) (*Run, error) {
	var file struct {
		Run
		Started string `json:"started"`
	}
	if err := json.Unmarshal(data, &file); err != nil || file.Started == "" {
		return &file.Run, err
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if started, err := time.Parse(layout, strings.Replace(file.Started, " ", "T", 1)); err == nil {
			file.Run.Started = started
			return &file.Run, nil
		}
	}
	return nil, fmt.Errorf("started is %q: want a time such as 2026-01-31T09:30:00Z", file.Started)
}

// plainIntegers respells 1.0 and 9e+10, which tools that hold every number as a float write.
func plainIntegers(data []byte) []byte {
	stringOrNumber := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)
	return stringOrNumber.ReplaceAllFunc(data, func(token []byte) []byte {
		value, err := strconv.ParseFloat(string(token), 64)
		if err != nil || value != math.Trunc(value) || math.Abs(value) >= 1<<64 || !bytes.ContainsAny(token, ".eE") {
			return token
		}
		return strconv.AppendFloat(nil, value, 'f', 0, 64)
	})
}

// recognise checks the outline first, so that another kind of file is not blamed for one field.
func recognise(data []byte) error {
	start := bytes.TrimSpace(data)
	if len(start) == 0 {
		return errors.New("the file is empty")
	}
	if start[0] != '{' {
		return errors.New("not a locktrial run file: it is not a JSON object")
	}
	var outline struct{ Format, Hosts, Probes json.RawMessage }
	decoder := json.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&outline)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: not valid JSON: %w", lineAt(data, syntax.Offset), err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is truncated: it ends in the middle of the JSON")
	}
	if err != nil {
		return err
	}
	var format float64
	switch {
	case json.Unmarshal(outline.Format, &format) != nil || format < 1:
		return errors.New(`not a locktrial run file: it has no "format" number`)
	case format > Format:
		return fmt.Errorf("format %g is newer than this locktrial reads (%d): upgrade locktrial", format, Format)
	case outline.Hosts == nil || outline.Probes == nil:
		return errors.New(`not a locktrial run file: it lacks "hosts" or "probes"`)
	}
	if rest := bytes.TrimSpace(data[decoder.InputOffset():]); len(rest) > 0 {
		return fmt.Errorf("line %d: more text follows the run: a file holds one run", lineAt(data, decoder.InputOffset()))
	}
	return nil
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}
