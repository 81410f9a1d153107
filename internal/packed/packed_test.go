package packed_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"locktrial/internal/packed"
)

type tree struct {
	name     string
	weight   *float64
	branches []tree
}

func (t *tree) Fields(c *packed.Codec) {
	packed.Text(c, &t.name)
	packed.Rare(c, &t.weight)
	packed.List(c, &t.branches, (*tree).Fields)
}

func TestTextNeedNotBeUTF8(t *testing.T) {
	const name = "caf\xe9\x00"
	var got tree
	data, err := packed.Marshal(&tree{name: name})
	if err == nil {
		err = packed.Unmarshal(data, &got)
	}
	if err != nil || got.name != name {
		t.Errorf("got %q and %v, want %q", got.name, err, name)
	}
}

func TestMalformedMessagesAreRefused(t *testing.T) {
	numbers := func(values ...int64) (data []byte) {
		for _, value := range values {
			data = binary.AppendVarint(data, value)
		}
		return data
	}
	if err := packed.Unmarshal(numbers(0, 0, 1, 0, 0, 0), new(tree)); err != nil {
		t.Fatalf("a tree with one branch: %v", err)
	}
	for name, data := range map[string][]byte{
		"empty":               nil,
		"a byte too many":     numbers(0, 0, 0, 0),
		"a negative length":   numbers(-1, 0, 0),
		"a length past it":    numbers(1<<40, 0, 0),
		"a count past it":     numbers(0, 0, 1<<40),
		"an endless number":   bytes.Repeat([]byte{0xff}, 20),
		"a rare field's junk": numbers(0, 1, 0, 0),
		"nested too deeply":   append(bytes.Repeat(numbers(0, 0, 1), 1000), numbers(0, 0, 0)...),
	} {
		if packed.Unmarshal(data, new(tree)) == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
