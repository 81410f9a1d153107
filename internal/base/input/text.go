// Package input reads the text and TOML files that users give. Every error names the file.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText returns a file's text without its byte order mark, and converts UTF-16 that has such a
// mark to UTF-8. It refuses a file of more than limit bytes. An error starts with the path.
func ReadText(path string, limit int64) ([]byte, error) {
	data, err := readBounded(path, limit)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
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
	// The bytes are counted as they come, because stat gives no size for a pipe or a device.
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	switch {
	case int64(len(data)) <= limit:
		return data, err
	case limit < 1<<20:
		return nil, fmt.Errorf("larger than the limit of %d KiB", limit>>10)
	}
	return nil, fmt.Errorf("larger than the limit of %d MiB", limit>>20)
}
