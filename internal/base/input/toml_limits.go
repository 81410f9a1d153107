package input

import (
	"fmt"
	"regexp"
	"strings"
)

// The TOML library copies a key's whole path for each of its parts, so its time and memory grow with the square
// of the depth. These limits are far above what a config or a profile needs.
const (
	maxTOMLDepth = 8
	maxTOMLItems = 10000
)

// stringOrComment matches the four kinds of TOML string, and a comment. A string that is never closed matches too,
// so that the text is read only once.
var stringOrComment = regexp.MustCompile(`(?s)"""(?:\\.?|[^\\])*?(?:"{3,5}|\z)|'''.*?(?:'{3,5}|\z)|"(?:\\[^\n]|[^"\\\n])*"?|'[^'\n]*'?|#[^\n]*`)

// checkSize refuses text that is nested too deeply or has too many parts, before the library sees it.
func (f *TOMLFile) checkSize(text string) error {
	bare := stringOrComment.ReplaceAllStringFunc(text, func(found string) string { return strings.Repeat("\n", strings.Count(found, "\n")) })
	line, dots, brackets, items := 1, 0, 0, 0
	for _, char := range bare {
		switch char {
		case '\n':
			line, dots = line+1, 0
		case '=', ',':
			items, dots = items+1, 0
		case '.':
			dots++
		case '[', '{':
			items, brackets = items+1, brackets+1
		case ']', '}':
			brackets = max(brackets-1, 0)
		}
		if max(dots+1, brackets) > maxTOMLDepth {
			return f.at(line, fmt.Errorf("nested more deeply than the limit of %d levels", maxTOMLDepth))
		} else if items > maxTOMLItems {
			return f.at(line, fmt.Errorf("more keys and values than the limit of %d", maxTOMLItems))
		}
	}
	return nil
}
