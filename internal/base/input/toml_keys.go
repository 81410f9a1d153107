package input

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"locktrial/internal/ui"
)

// check refuses what the library would accept in silence: an unknown key, a key in the wrong case,
// a bare 10 as ten nanoseconds, and a plain value where a map is expected.
func (f *TOMLFile) check(key TOMLKey, into reflect.Type) error {
	for depth, name := range key {
		switch into.Kind() {
		case reflect.Map:
			into = into.Elem()
		case reflect.Struct:
			fields := fieldsOf(into)
			if into = fields[name]; into == nil {
				nearest := ui.Nearest(strings.ToLower(name), slices.Sorted(maps.Keys(fields)))
				return ui.WithHint(f.Errorf(key, "unknown key %q", key[:depth+1].String()), fmt.Sprintf("did you mean %s?", nearest))
			}
		case reflect.Interface:
			return nil
		default:
			return f.Errorf(key, "%s is not a table", key[:depth])
		}
	}
	switch written := f.meta.Type(key...); {
	case into == reflect.TypeFor[time.Duration]() && written != "String":
		return f.Errorf(key, `%s must be a time with its unit, in quotes, such as "10ms"`, key)
	case into.Kind() == reflect.Map && written != "Hash":
		return f.Errorf(key, "%s must be a table, with its name in single brackets", key)
	}
	return nil
}

// knownFields caches fieldsOf, which every key of every built-in profile asks at each start.
var knownFields sync.Map

func fieldsOf(table reflect.Type) map[string]reflect.Type {
	if known, found := knownFields.Load(table); found {
		return known.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(table) {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	knownFields.Store(table, fields)
	return fields
}
