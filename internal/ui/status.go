package ui

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// StatusLine shows progress on one line of a terminal, and nothing on other streams.
type StatusLine struct {
	out io.Writer
	// terminal is its descriptor, or -1.
	terminal int
	// of, if set, is the line that shows this one's status, after the name.
	of   *StatusLine
	name string

	mu    sync.Mutex
	shown bool
	// latest is the status, also where it is not shown.
	latest string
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
	if l.of != nil {
		l.of.Show(l.name + strings.TrimPrefix(status, l.name))
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest = status; l.terminal < 0 {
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

// KeepTalking prints the status as a plain line at each interval where there is no terminal, so that a log is never
// silent for long. It goes on until stop is called.
func (l *StatusLine) KeepTalking(interval time.Duration) (stop func()) {
	if l.terminal >= 0 {
		return func() {}
	}
	began, stopped, ticker := time.Now(), make(chan struct{}), time.NewTicker(interval)
	var talking sync.WaitGroup
	talking.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				l.mu.Lock()
				fmt.Fprintf(l.out, "after %s: %s\n", Duration(time.Since(began).Round(time.Second)), SafeLine(l.latest))
				l.mu.Unlock()
			}
		}
	})
	return func() { ticker.Stop(); close(stopped); talking.Wait() }
}

// For returns a status line for one of several jobs, whose messages start with its name.
func (l *StatusLine) For(name string) *StatusLine { return &StatusLine{of: l, name: name + ": "} }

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
	if l.of != nil {
		l.of.Say(l.name + message)
		return
	}
	l.Clear()
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintln(l.out, SafeLines(message))
}
