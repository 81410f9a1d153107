// Package tomlfile reads the TOML files that people write. It refuses unknown keys, and every
// error starts with the file and the line.
package tomlfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"locktrial/internal/textfile"
)

// MaxSize is the largest file that Read takes, in bytes.
const MaxSize = 256 << 10

// Key is the path to a value: {"locking", "one-master", "needs"}.
type Key = toml.Key

// File is a decoded file, kept to point at its lines.
type File struct {
	name string
	text string
	meta toml.MetaData
	root toml.Primitive
}

// Read decodes a file into the struct that into points to, whose fields have toml tags.
// A time.Duration is written as a string with its unit.
func Read(path string, into any) (*File, error) {
	text, err := textfile.Read(path, MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, string(text), into)
}

// Parse is Read for UTF-8 text that is already in memory.
func Parse(name, text string, into any) (*File, error) {
	file := &File{name: name, text: strings.ReplaceAll(text, "\r\n", "\n")}
	var err error
	if file.meta, err = toml.Decode(file.text, &file.root); err != nil {
		return nil, file.fromLibrary(err)
	}
	for _, key := range file.meta.Keys() {
		if err := file.check(key, reflect.TypeOf(into)); err != nil {
			return nil, err
		}
	}
	if err := file.meta.PrimitiveDecode(file.root, into); err != nil {
		return nil, file.fromLibrary(err)
	}
	return file, nil
}

// Has reports whether the file sets the key.
func (f *File) Has(key ...string) bool { return f.meta.IsDefined(key...) }

// Names returns the keys of a table in the order in which the file has them.
func (f *File) Names(table ...string) []string {
	var names []string
	for _, key := range f.meta.Keys() {
		if len(key) > len(table) && within(key, table) && !slices.Contains(names, key[len(table)]) {
			names = append(names, key[len(table)])
		}
	}
	return names
}

// Errorf returns an error about a key, at its line. For an absent key it is the line of its table.
func (f *File) Errorf(key Key, format string, args ...any) error {
	return f.at(f.line(key), fmt.Errorf(format, args...))
}

// ItemErrorf is Errorf for one string of an array, which may stand on a later line than its key.
func (f *File) ItemErrorf(key Key, item, format string, args ...any) error {
	line := f.line(key)
	lines := strings.Split(f.text, "\n")
	further := slices.IndexFunc(lines[min(line-1, len(lines)):], func(text string) bool {
		return strings.Contains(text, `"`+item+`"`) || strings.Contains(text, "'"+item+"'")
	})
	return f.at(line+max(further, 0), fmt.Errorf(format, args...))
}

func (f *File) at(line int, err error) error { return fmt.Errorf("%s:%d: %w", f.name, line, err) }

func (f *File) fromLibrary(err error) error {
	if parsing, ok := errors.AsType[toml.ParseError](err); ok {
		return f.at(max(parsing.Position.Line, 1), errors.New(parsing.Message))
	}
	// A mismatch of types has its line only in its text.
	line := 1
	_, _ = fmt.Sscanf(err.Error(), "toml: line %d", &line)
	return f.at(line, errors.New(strings.TrimPrefix(err.Error(), fmt.Sprintf("toml: line %d ", line))))
}

// line returns the line of the key, or else of the nearest table around it, or else 1.
func (f *File) line(key Key) int {
	for ; len(key) > 0; key = key[:len(key)-1] {
		// A table that is only implied, as a is by [a.b], has no line but that of its first key.
		for _, written := range f.meta.Keys() {
			if within(written, key) {
				return max(f.lineIn(f.root, written), 1)
			}
		}
	}
	return 1
}

// lineIn finds a key below a value. The library tells where a key is only in an error, so it provokes one.
func (f *File) lineIn(value toml.Primitive, key Key) int {
	if len(key) == 0 {
		refused, _ := errors.AsType[toml.ParseError](f.meta.PrimitiveDecode(value, &refusal{}))
		return refused.Position.Line
	}
	var tables []map[string]toml.Primitive
	if f.meta.PrimitiveDecode(value, &tables) != nil {
		tables = make([]map[string]toml.Primitive, 1)
		_ = f.meta.PrimitiveDecode(value, &tables[0]) // what is no table has no keys
	}
	for _, table := range tables {
		if inner, ok := table[key[0]]; ok {
			return f.lineIn(inner, key[1:])
		}
	}
	return 0
}

type refusal struct{}

func (*refusal) UnmarshalTOML(any) error { return errors.ErrUnsupported }

func within(key, table Key) bool {
	return len(key) >= len(table) && slices.Equal(key[:len(table)], table)
}
