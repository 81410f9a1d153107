package ui

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// StatusLine shows progress on one line of a terminal, and nothing on other streams.
type StatusLine struct {
	out io.Writer
	// terminal is its descriptor, or -1.
	terminal int

	mu    sync.Mutex
	shown bool
}

// NewStatusLine returns a status line on a stream.
func NewStatusLine(out io.Writer) *StatusLine {
	line := &StatusLine{out: out, terminal: -1}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		line.terminal = int(file.Fd())
	}
	return line
}

// Show replaces the status.
func (l *StatusLine) Show(status string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.terminal < 0 {
		return
	}
	text := []rune(SafeLine(status))
	// A line that wraps could not be erased.
	if width, _, err := term.GetSize(l.terminal); err == nil && width > 1 {
		text = text[:min(len(text), width-1)]
	}
	fmt.Fprint(l.out, erase, string(text))
	l.shown = true
}

const erase = "\r\x1b[K"

// Clear removes the status.
func (l *StatusLine) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shown {
		fmt.Fprint(l.out, erase)
		l.shown = false
	}
}

// Say prints a message, on a terminal or not.
func (l *StatusLine) Say(message string) {
	l.Clear()
	fmt.Fprintln(l.out, SafeLines(message))
}
