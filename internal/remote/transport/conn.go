package transport

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

// exitGrace is how long a command gets to end by itself.
const exitGrace = 3 * time.Second

// Conn is the stdio of a locktrial subcommand on a host.
type Conn struct {
	process *exec.Cmd
	stdin   io.WriteCloser
	stdout  *os.File
	reader  *bufio.Reader
	stderr  ui.Tail
	// command is the --ssh or --via command, whose words its messages may repeat.
	command string
	exited  chan struct{}
}

func startConn(process *exec.Cmd) (*Conn, error) {
	stdin, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Not StdoutPipe, which Wait closes while the last output may still be unread.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	c := &Conn{process: process, stdin: stdin, stdout: stdout, reader: bufio.NewReader(stdout), exited: make(chan struct{})}
	process.Stdout, process.Stderr, process.WaitDelay = theirs, &c.stderr, 200*time.Millisecond
	// With no terminal, ssh cannot hang on a prompt, and Ctrl-C leaves it up for the clean-up.
	proc.Detach(process)
	if err := process.Start(); err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	go func() {
		_ = process.Wait() // ExitReason reports how it ended
		close(c.exited)
	}()
	return c, nil
}

func (c *Conn) Read(p []byte) (int, error)  { return c.reader.Read(p) }
func (c *Conn) Write(p []byte) (int, error) { return c.stdin.Write(p) }

// Close ends the subcommand's input, and the command too if it does not then exit.
func (c *Conn) Close() {
	_ = c.stdin.Close() // a command that has exited has closed it
	c.awaitExit()
	c.Abort()
}

// Abort ends the command at once.
func (c *Conn) Abort() {
	_ = c.stdin.Close()
	select {
	case <-c.exited:
	default:
		_ = proc.KillDetached(c.process) // it may just have exited
	}
	_ = c.stdout.Close()
}

func (c *Conn) awaitExit() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}

// ExitReason says why the output ended: the end of the command's stderr, or else how it exited.
func (c *Conn) ExitReason() string {
	exited := c.awaitExit()
	message := c.stderr.String()
	if _, after, found := strings.Cut(message, protocol.Marker+saidShell); found {
		message = strings.TrimPrefix(after, "; ")
	}
	if message = strings.TrimSpace(message); message != "" {
		return ui.WithoutSecrets(message, c.command)
	}
	if exited {
		return "the connection ended with " + c.process.ProcessState.String()
	}
	return "the connection ended"
}
