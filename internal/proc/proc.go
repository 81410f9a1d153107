// Package proc reads what /proc says of processes and their locks. Nothing here touches a locked
// file, so it answers while a mount hangs.
package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Text returns a file's contents, or "" for a process that has gone or is not ours to see.
func Text(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSuffix(string(text), "\n")
}

// Field returns the value of the line "name: value", or "".
func Field(text, name string) string {
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, name+":"); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Number reads the line "name: number" of a file.
func Number(path, name string) (int, error) {
	number, err := strconv.Atoi(Field(Text(path), name))
	if err != nil {
		return 0, fmt.Errorf("%s gives no %s", path, name)
	}
	return number, nil
}
