package tomlfile

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"locktrial/internal/advice"
	"locktrial/internal/suggest"
)

// check follows a key through the Go type that will take it. The library alone would ignore an
// unknown key, match another in any case, and read a bare 10 as ten nanoseconds.
func (f *File) check(key Key, into reflect.Type) error {
	for depth, name := range key {
		for into.Kind() == reflect.Pointer || into.Kind() == reflect.Slice {
			into = into.Elem()
		}
		switch {
		case decodesItself(into):
			return nil
		case into.Kind() == reflect.Map:
			into = into.Elem()
		case into.Kind() == reflect.Struct:
			fields := fieldsOf(into)
			if into = fields[name]; into == nil {
				nearest := suggest.Nearest(strings.ToLower(name), slices.Sorted(maps.Keys(fields)))
				return advice.With(f.Errorf(key, "unknown key %q", key[:depth+1].String()), fmt.Sprintf("did you mean %s?", nearest))
			}
		default:
			return f.Errorf(key, "%s is not a table", key[:depth])
		}
	}
	if wanted, types := shapeOf(into); wanted != "" && !slices.Contains(types, f.meta.Type(key...)) {
		return f.Errorf(key, "%s must be %s", key, wanted)
	}
	return nil
}

func decodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return t.Kind() == reflect.Interface || t == reflect.TypeFor[toml.Primitive]() ||
		pointer.Implements(reflect.TypeFor[toml.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func fieldsOf(table reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(table) {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

// shapeOf says in a person's words what a Go type takes, and gives the library's names for that.
func shapeOf(t reflect.Type) (words string, types []string) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return shapeOf(t.Elem())
	case decodesItself(t):
		return "", nil
	case t == reflect.TypeFor[time.Duration]():
		return `a time with its unit, in quotes, such as "10ms"`, []string{"String"}
	case kind == reflect.String:
		return "text in quotes", []string{"String"}
	case kind == reflect.Bool:
		return "true or false", []string{"Bool"}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return "a whole number", []string{"Integer"}
	case kind == reflect.Slice:
		return `a list, such as ["a", "b"]`, []string{"Array", "ArrayHash"}
	case kind == reflect.Map || kind == reflect.Struct:
		return "a table, with its name in single brackets", []string{"Hash"}
	}
	return "", nil
}
