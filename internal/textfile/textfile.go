// Package textfile reads a text file however an editor or a shell saved it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
)

// Read returns a file's text as UTF-8 without a byte order mark, converting it from UTF-16 if need
// be. It refuses a file of more than limit bytes. An error starts with the path.
func Read(path string, limit int64) ([]byte, error) {
	data, err := readBounded(path, limit)
	if err == nil {
		data, err = toUTF8(data)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func readBounded(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Pipes and devices have no size to ask for.
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("larger than the limit of %s", size(limit))
	}
	return data, err
}

func toUTF8(data []byte) ([]byte, error) {
	order, wide := utf16Order(data)
	if wide {
		if len(data)%2 != 0 {
			return nil, errors.New("UTF-16 text that ends in the middle of a character: the file is truncated")
		}
		var err error
		if data, err = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data); err != nil {
			return nil, err
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("not UTF-8 or UTF-16 text")
	}
	return bytes.TrimLeft(data, "\ufeff"), nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero half of a first character in ASCII.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

func size(bytes int64) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", bytes>>20)
	case bytes%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
