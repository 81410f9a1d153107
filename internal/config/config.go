// Package config reads a TOML file that stands for a command line: its targets, and a key for each flag.
package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"locktrial/internal/advice"
	"locktrial/internal/suggest"
	"locktrial/internal/tomlfile"
)

// Shape is what a key takes. Its text completes "must be".
type Shape string

// The shapes.
const (
	Switch Shape = "true or false"
	Number Shape = "a whole number"
	Text   Shape = "text in quotes"
	List   Shape = `a list, such as ["a", "b"]`
	Table  Shape = `a table of name = "command" lines`
)

// Setting is one key's value, as the words of a command line. A table gives NAME=VALUE words.
type Setting struct {
	Key   string
	Words []string
	file  *tomlfile.File
}

// Blame returns an error about the setting, with its file and line.
func (s Setting) Blame(err error) error {
	return s.file.Errorf(tomlfile.Key{s.Key}, "%s: %w", s.Key, err)
}

// Read returns the file's settings in order. It refuses a key that shapes lacks.
func Read(path string, shapes map[string]Shape) ([]Setting, error) {
	var values map[string]value
	file, err := tomlfile.Read(path, &values)
	if err != nil {
		return nil, err
	}
	var settings []Setting
	for _, key := range file.Names() {
		shape, known := shapes[key]
		if !known {
			return nil, advice.With(file.Errorf(tomlfile.Key{key}, "unknown key %q", key),
				fmt.Sprintf("did you mean %s? A key is targets, or the name of a flag", suggest.Nearest(key, slices.Sorted(maps.Keys(shapes)))))
		}
		got := values[key]
		if got.shape != shape && (got.shape != Text || shape != List) {
			return nil, file.Errorf(tomlfile.Key{key}, "%s must be %s", key, shape)
		}
		settings = append(settings, Setting{key, got.words, file})
	}
	return settings, nil
}

// value is any TOML value. Its shape is empty if no flag could take it.
type value struct {
	shape Shape
	words []string
}

func (v *value) UnmarshalTOML(decoded any) error {
	switch typed := decoded.(type) {
	case bool:
		*v = value{Switch, []string{strconv.FormatBool(typed)}}
	case int64:
		*v = value{Number, []string{strconv.FormatInt(typed, 10)}}
	case string:
		*v = value{Text, []string{typed}}
	case []any:
		v.shape = List
		for _, item := range typed {
			v.add("", item)
		}
	case map[string]any:
		v.shape = Table
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			v.add(name+"=", typed[name])
		}
	}
	return nil
}

func (v *value) add(prefix string, item any) {
	text, isText := item.(string)
	if v.words = append(v.words, prefix+text); !isText {
		v.shape = ""
	}
}
