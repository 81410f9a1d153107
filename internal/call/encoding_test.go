package call_test

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"locktrial/internal/call"
	"locktrial/internal/packed"
	"locktrial/internal/seeded"
)

// draw fills every field, whatever fields the type has, so that one missing from Fields shows.
func draw(t *rapid.T, value reflect.Value, depth int) {
	switch value.Kind() {
	case reflect.Struct:
		for _, field := range value.Fields() {
			draw(t, field, depth)
		}
	case reflect.Pointer:
		if rapid.Bool().Draw(t, "set") {
			value.Set(reflect.New(value.Type().Elem()))
			draw(t, value.Elem(), depth)
		}
	case reflect.Slice:
		for i := range rapid.IntRange(0, depth).Draw(t, "length") {
			value.Set(reflect.Append(value, reflect.Zero(value.Type().Elem())))
			draw(t, value.Index(i), depth-1)
		}
	case reflect.Array:
		for i := range value.Len() {
			draw(t, value.Index(i), depth)
		}
	case reflect.String:
		value.SetString(rapid.String().Draw(t, "text"))
	case reflect.Bool:
		value.SetBool(rapid.Bool().Draw(t, "flag"))
	case reflect.Float64:
		value.SetFloat(rapid.Float64Range(0, 1e12).Draw(t, "float"))
	case reflect.Int, reflect.Int64:
		value.SetInt(rapid.Int64().Draw(t, "signed"))
	default:
		value.SetUint(rapid.Uint64().Draw(t, "unsigned"))
	}
}

func roundTrip(t *rapid.T, sent, got packed.Message) {
	draw(t, reflect.ValueOf(sent).Elem(), 2)
	data, err := packed.Marshal(sent)
	if err != nil {
		t.Fatal(err)
	}
	if err := packed.Unmarshal(data, got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sent, got); diff != "" {
		t.Fatal(diff)
	}
	if cut := rapid.IntRange(0, len(data)-1).Draw(t, "cut"); packed.Unmarshal(data[:cut], got) == nil {
		t.Fatalf("the first %d of %d bytes passed for a message", cut, len(data))
	}
}

func TestEveryFieldArrives(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) { roundTrip(t, new(call.Request), new(call.Request)) })
	seeded.Check(t, func(t *rapid.T) { roundTrip(t, new(call.Reply), new(call.Reply)) })
}
