// Package packed is a binary encoding that needs no reflection. A message lists its fields once, and
// that list both writes and reads it. It carries no names or versions, so both ends must be one build.
package packed

import (
	"encoding/binary"
	"encoding/json"
	"errors"
)

// Message is a value that hands each of its fields to a codec, always in the same order.
type Message interface{ Fields(*Codec) }

// Codec writes the fields that it is given, or fills them.
type Codec struct {
	reading bool
	data    []byte // what has been written, or what is left to read
	depth   int
	err     error
}

var errMalformed = errors.New("a malformed message")

// Marshal encodes a message, and does not change it.
func Marshal(message Message) ([]byte, error) {
	c := Codec{data: make([]byte, 0, 64)}
	message.Fields(&c)
	return c.data, c.err
}

// Unmarshal fills a zero message, whose bytes then share data's memory.
func Unmarshal(data []byte, message Message) error {
	c := Codec{reading: true, data: data}
	if message.Fields(&c); len(c.data) > 0 {
		c.fail(errMalformed)
	}
	return c.err
}

// fail leaves nothing to read, so that the remaining fields stay zero.
func (c *Codec) fail(err error) {
	if c.data = nil; c.err == nil {
		c.err = err
	}
}

// Number codes an integer.
func Number[N ~int | ~int64 | ~uint | ~uint32 | ~uint64 | ~uintptr](c *Codec, field *N) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*field))
	} else if value, size := binary.Varint(c.data); size > 0 {
		*field, c.data = N(value), c.data[size:]
	} else {
		c.fail(errMalformed)
	}
}

// Flag codes a bool.
func (c *Codec) Flag(field *bool) {
	var number int
	if *field {
		number = 1
	}
	if Number(c, &number); c.reading {
		*field = number != 0
	}
}

// length codes a count of things that each take at least a byte.
func (c *Codec) length(count int) int {
	if Number(c, &count); c.reading && (count < 0 || count > len(c.data)) {
		c.fail(errMalformed)
		return 0
	}
	return count
}

// Bytes codes data. Empty is read as nil.
func (c *Codec) Bytes(field *[]byte) {
	if size := c.length(len(*field)); !c.reading {
		c.data = append(c.data, *field...)
	} else if size > 0 {
		*field, c.data = c.data[:size:size], c.data[size:]
	}
}

// Text codes a string, which need not be UTF-8.
func Text[S ~string](c *Codec, field *S) {
	if size := c.length(len(*field)); !c.reading {
		c.data = append(c.data, *field...)
	} else {
		*field, c.data = S(c.data[:size]), c.data[size:]
	}
}

// List codes a slice. Empty is read as nil.
func List[T any](c *Codec, field *[]T, each func(*T, *Codec)) {
	const deepest = 16 // a worker has less privilege, and must not exhaust its reader's stack
	if c.depth++; c.depth > deepest {
		c.fail(errMalformed)
	}
	for i, count := 0, c.length(len(*field)); i < count && c.err == nil; i++ {
		if c.reading {
			*field = append(*field, *new(T))
		}
		each(&(*field)[i], c)
	}
	c.depth--
}

// Rare codes a field that is mostly nil, as JSON.
func Rare[T any](c *Codec, field **T) {
	var encoded []byte
	var err error
	if *field != nil {
		encoded, err = json.Marshal(*field)
	}
	if c.Bytes(&encoded); c.reading && encoded != nil {
		err = json.Unmarshal(encoded, field)
	}
	if err != nil {
		c.fail(err)
	}
}
