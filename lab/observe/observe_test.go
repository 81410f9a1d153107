//go:build lab

// Package observe_test runs watch, learn and trace of the built binary on real programs, with eBPF on this
// machine's kernel. It needs root and no guests: two FUSE mounts stand for two hosts.
package observe_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"locktrial/lab/harness"
)

var binary string

func TestMain(m *testing.M) {
	harness.Main("../../scripts/build.sh", filepath.Join(os.TempDir(), "locktrial-observe"), func(built string) error {
		binary = built
		m.Run()
		return nil
	})
}

// process is a program that ends with its test at the latest.
type process struct {
	*exec.Cmd
	tb    testing.TB
	input io.WriteCloser
	lines *bufio.Scanner
	said  strings.Builder
}

func start(tb testing.TB, words ...string) *process {
	tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	p := &process{Cmd: exec.CommandContext(ctx, words[0], words[1:]...), tb: tb}
	p.Dir = tb.TempDir()
	output, _ := p.StdoutPipe() // these fail only without descriptors, and then so does Start
	p.input, _ = p.StdinPipe()
	p.Stderr, p.lines = p.Stdout, bufio.NewScanner(output)
	if err := p.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		cancel()
		_ = p.Wait()
	})
	return p
}

// await reads on until the program has printed each phrase.
func (p *process) await(phrases ...string) {
	p.tb.Helper()
	for _, phrase := range phrases {
		for !strings.Contains(p.said.String(), phrase) {
			if !p.lines.Scan() {
				p.tb.Fatalf("%s never said %q:\n%s", p.Args[0], phrase, &p.said)
			}
			p.said.WriteString(p.lines.Text() + "\n")
		}
	}
}

// finish closes the program's input, and checks how it ends. It returns all that it printed, on one line.
func (p *process) finish(status int, phrases ...string) string {
	p.tb.Helper()
	_ = p.input.Close()
	for p.lines.Scan() {
		p.said.WriteString(p.lines.Text() + "\n")
	}
	_ = p.Wait() // the status says it
	said := strings.Join(strings.Fields(p.said.String()), " ")
	if p.ProcessState.ExitCode() != status {
		p.tb.Fatalf("%s ended with %s, want %d:\n%s", p.Args[0], p.ProcessState, status, &p.said)
	}
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			p.tb.Errorf("want %q in:\n%s", phrase, &p.said)
		}
	}
	return said
}

func (p *process) interrupt(status int, phrases ...string) string {
	p.tb.Helper()
	if err := p.Process.Signal(os.Interrupt); err != nil {
		p.tb.Fatal(err)
	}
	return p.finish(status, phrases...)
}

// master holds a flock on the store's lock file. It runs each line of its input as a command in the store.
func master(tb testing.TB, store string) *process {
	tb.Helper()
	p := start(tb, "flock", store+"/lock", "sh", "-c", `cd "$0" && echo active && exec sh`, store)
	p.await("active")
	return p
}

func (p *process) run(command string) {
	p.tb.Helper()
	done := "done " + time.Now().String()
	if _, err := io.WriteString(p.input, command+"; echo "+done+"\n"); err != nil {
		p.tb.Fatal(err)
	}
	p.await(done)
}

// writer builds testdata/writer.c.
func writer(tb testing.TB) string {
	tb.Helper()
	built := filepath.Join(tb.TempDir(), "writer")
	source, _ := filepath.Abs("testdata/writer.c")
	start(tb, "gcc", "-O2", "-Wall", "-Werror", "-o", built, source).finish(0)
	return built
}
