package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"locktrial/internal/base/input"
	"locktrial/internal/ui"
)

// shape is what a key takes. Its text completes "must be".
type shape string

const (
	switchShape shape = "true or false"
	numberShape shape = "a whole number"
	textShape   shape = "text in quotes"
	timeShape   shape = `a time with its unit, in quotes, such as "5s"`
	listShape   shape = `a list, such as ["a", "b"]`
	tableShape  shape = `a table of name = "command" lines`
)

// setting is one key's value, as the words of a command line. A table gives NAME=VALUE words.
type setting struct {
	Key   string
	Words []string
	file  *input.TOMLFile
}

// wrap adds the setting's file, line and key to an error.
func (s setting) wrap(err error) error {
	return s.file.Errorf(input.TOMLKey{s.Key}, "%s: %w", s.Key, err)
}

// readConfig returns the file's settings in order. It refuses a key that shapes lacks.
func readConfig(path string, shapes map[string]shape) ([]setting, error) {
	var values map[string]any
	file, err := input.ReadTOML(path, &values)
	if err != nil {
		return nil, err
	}
	var settings []setting
	for _, key := range file.Names() {
		shape, known := shapes[key]
		if !known {
			return nil, ui.WithHint(file.Errorf(input.TOMLKey{key}, "unknown key %q", key),
				fmt.Sprintf("did you mean %s? A key is targets, or the name of a flag", ui.Nearest(key, slices.Sorted(maps.Keys(shapes)))))
		}
		got, words := flagWords(values[key])
		if got != shape && (got != textShape || shape != listShape && shape != timeShape) {
			return nil, file.Errorf(input.TOMLKey{key}, "%s must be %s", key, shape)
		}
		settings = append(settings, setting{key, words, file})
	}
	return settings, nil
}

// flagWords turns a TOML value into flag arguments. The shape is empty if no flag could take the value.
func flagWords(value any) (got shape, words []string) {
	add := func(prefix string, item any) {
		text, isText := item.(string)
		if words = append(words, prefix+text); !isText {
			got = ""
		}
	}
	switch typed := value.(type) {
	case bool:
		return switchShape, []string{strconv.FormatBool(typed)}
	case int64:
		return numberShape, []string{strconv.FormatInt(typed, 10)}
	case string:
		return textShape, []string{typed}
	case []any:
		got = listShape
		for _, item := range typed {
			add("", item)
		}
	case map[string]any:
		got = tableShape
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			add(name+"=", typed[name])
		}
	}
	return got, words
}
