package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
	table input.TOMLKey
	// inherited is true for one that a fleet gives all its shares.
	inherited bool
}

// wrap adds the setting's file, line and key to an error.
func (s setting) wrap(err error) error {
	return s.file.Errorf(append(slices.Clone(s.table), s.Key), "%s: %w", s.Key, err)
}

// config is a file of settings.
type config struct {
	*input.TOMLFile
	values map[string]any
}

func readConfig(path string) (c config, err error) {
	c.TOMLFile, err = input.ReadTOML(path, &c.values)
	return c, err
}

// settings returns those of a table in their order, without the shares. It refuses a key that shapes lacks.
func (c config) settings(shapes map[string]shape, table ...string) ([]setting, error) {
	values := c.values
	for depth, name := range table {
		var isTable bool
		if values, isTable = values[name].(map[string]any); !isTable {
			return nil, c.Errorf(table[:depth+1], "each share is a table with a name of its own, such as [%s.orders]", shareKey)
		}
	}
	var settings []setting
	for _, key := range c.Names(table...) {
		at := append(slices.Clone(table), key)
		shape, known := shapes[key]
		if len(table) == 0 && key == shareKey {
			continue
		} else if !known {
			return nil, ui.WithHint(c.Errorf(at, "unknown key %q", key),
				fmt.Sprintf("did you mean %s? A key is targets, or the name of a flag", ui.Nearest(key, slices.Sorted(maps.Keys(shapes)))))
		}
		got, words := flagWords(values[key])
		if got != shape && (got != textShape || shape != listShape && shape != timeShape) {
			return nil, c.Errorf(at, "%s must be %s", key, shape)
		}
		settings = append(settings, setting{Key: key, Words: words, file: c.TOMLFile, table: table})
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

// locate gives the error of a flag the line of the setting whose flag or value it names. One that has a line already,
// in another file, keeps it.
func locate(err error, used []setting) error {
	at := slices.IndexFunc(used, func(s setting) bool { return s.namedIn(err.Error()) })
	if at < 0 || hasLine.MatchString(err.Error()) {
		return err
	}
	return ui.WithHint(used[at].wrap(err), ui.Hint(err))
}

var hasLine = regexp.MustCompile(`(?i)\.toml:\d+: |^\S+:\d+: `)

func (s setting) namedIn(message string) bool {
	return regexp.MustCompile(`--`+cmp.Or(tableKeys[s.Key], s.Key)+`( |$)`).MatchString(message) ||
		slices.ContainsFunc(s.Words, func(word string) bool {
			name, _, _ := strings.Cut(word, "=")
			application, _, _ := strings.Cut(word, ":")
			return slices.ContainsFunc([]string{word, name, application}, func(part string) bool { return strings.Contains(message, strconv.Quote(part)) })
		})
}
