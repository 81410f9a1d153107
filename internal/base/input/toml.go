package input

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"locktrial/internal/base/distinct"
)

// maxTOMLSize is the largest file that ReadTOML takes, in bytes.
const maxTOMLSize = 256 << 10

// TOMLKey is the path to a value: {"locking", "one-master", "needs"}.
type TOMLKey = toml.Key

// TOMLFile is a decoded file. Callers use it to give their own errors a line number.
type TOMLFile struct {
	name string
	meta toml.MetaData
	root toml.Primitive
}

// ReadTOML decodes a file into the struct that into points to, whose fields have toml tags.
// A time.Duration is written as a string with its unit.
func ReadTOML(path string, into any) (*TOMLFile, error) {
	text, err := ReadText(path, maxTOMLSize)
	if err != nil {
		return nil, err
	}
	return ParseTOML(path, string(text), into)
}

// ParseTOML is ReadTOML for UTF-8 text that is already in memory.
func ParseTOML(name, text string, into any) (*TOMLFile, error) {
	file := &TOMLFile{name: name}
	err := file.checkSize(text)
	if err != nil {
		return nil, err
	}
	if file.meta, err = toml.Decode(strings.ReplaceAll(text, "\r\n", "\n"), &file.root); err != nil {
		return nil, file.fromLibrary(err)
	}
	for _, key := range file.meta.Keys() {
		if err := file.check(key, reflect.TypeOf(into).Elem()); err != nil {
			return nil, err
		}
	}
	if err := file.meta.PrimitiveDecode(file.root, into); err != nil {
		return nil, file.fromLibrary(err)
	}
	return file, nil
}

// Name returns the file's path.
func (f *TOMLFile) Name() string { return f.name }

// Has reports whether the file sets the key.
func (f *TOMLFile) Has(key ...string) bool { return f.meta.IsDefined(key...) }

// Names returns the keys of a table in the order in which the file has them.
func (f *TOMLFile) Names(table ...string) []string {
	var names []string
	for _, key := range f.meta.Keys() {
		if len(key) > len(table) && within(key, table) {
			names = distinct.Append(names, key[len(table)])
		}
	}
	return names
}

// Errorf returns an error about a key, at its line. For an absent key it is the line of its table.
func (f *TOMLFile) Errorf(key TOMLKey, format string, args ...any) error {
	return f.at(f.line(key), fmt.Errorf(format, args...))
}

func (f *TOMLFile) at(line int, err error) error { return fmt.Errorf("%s:%d: %w", f.name, line, err) }

func (f *TOMLFile) fromLibrary(err error) error {
	if parsing, ok := errors.AsType[toml.ParseError](err); ok {
		return f.at(max(parsing.Position.Line, 1), errors.New(parsing.Message))
	}
	// The library reports a wrong type as a plain error, with the line only in its text.
	line := 1
	_, _ = fmt.Sscanf(err.Error(), "toml: line %d", &line)
	return f.at(line, errors.New(strings.TrimPrefix(err.Error(), fmt.Sprintf("toml: line %d ", line))))
}

// line returns the line of the key, or else of the nearest table around it, or else 1.
func (f *TOMLFile) line(key TOMLKey) int {
	for ; len(key) > 0; key = key[:len(key)-1] {
		// A table that is only implied, as a is by [a.b], has no line but that of its first key.
		for _, written := range f.meta.Keys() {
			if within(written, key) {
				return max(f.exactLine(written), 1)
			}
		}
	}
	return 1
}

// exactLine returns the line of a key that the file sets. The library gives a position only in an
// error, so this decodes the key's value into a type that always fails.
func (f *TOMLFile) exactLine(key TOMLKey) int {
	value := f.root
	for _, name := range key {
		var table map[string]toml.Primitive
		_ = f.meta.PrimitiveDecode(value, &table) // after an error the table is empty, and the line is 0
		value = table[name]
	}
	failure, _ := errors.AsType[toml.ParseError](f.meta.PrimitiveDecode(value, &undecodable{}))
	return failure.Position.Line
}

type undecodable struct{}

func (*undecodable) UnmarshalTOML(any) error { return errors.ErrUnsupported }

func within(key, table TOMLKey) bool {
	return len(key) >= len(table) && slices.Equal(key[:len(table)], table)
}
