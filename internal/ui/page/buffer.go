package page

import (
	"fmt"
	"io"
	"strings"
)

// buffer holds a page's output, and its last heading until something comes under it.
type buffer struct {
	text    strings.Builder
	heading string
}

func (b *buffer) printf(format string, args ...any) {
	b.text.WriteString(b.heading)
	b.heading = ""
	fmt.Fprintf(&b.text, format, args...)
}

// WriteTo writes the finished page.
func (b *buffer) WriteTo(w io.Writer) (int64, error) {
	n, err := io.WriteString(w, strings.Trim(b.text.String(), "\n")+"\n")
	return int64(n), err
}

// A page that has no use for these leaves them out.
func (*buffer) Gap()              {}
func (*buffer) NewSheet()         {}
func (*buffer) Figures(...Figure) {}
