package transport

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

//go:embed bootstrap.sh
var bootstrap string

// The handshake messages of bootstrap.sh.
const (
	saidShell        = "shell"
	saidSend         = "send"
	saidStarting     = "starting"
	saidNoCache      = "no-cache"
	saidOtherMachine = "other-machine"
	saidTerminal     = "terminal"
	saidNotInstalled = "not-installed"
)

// progress is how far a handshake has come.
type progress struct {
	// login is what was printed in place of a shell's first word.
	login    ui.Tail
	hasShell bool
	// starting is the binary that is about to run, with its subcommand.
	starting string
}

func (r Dialer) handshake(conn *Conn, remote bool, command string) (err error) {
	var offered map[string]executable
	var reached progress
	if !remote {
		reached.hasShell, reached.starting = true, strings.Join(conn.process.Args[len(conn.process.Args)-2:], " ")
	} else if offered, err = binaries(); err != nil {
		return fmt.Errorf("reading our own binary: %w", err)
	} else {
		_, _ = io.WriteString(conn, r.script(offered, command)) // a command that has failed says why below
	}
	for {
		word, detail, err := nextMarker(conn.reader, &reached.login)
		switch binary, known := offered[detail]; {
		case err != nil:
			return r.explainEnd(conn, &reached)
		case word == saidShell:
			reached.hasShell = true
		case word == saidSend && known:
			go func() { _, _ = io.Copy(conn, io.NewSectionReader(binary.file, 0, binary.size)) }() // the host checks the hash
		case word == saidStarting:
			reached.starting = detail + " " + command
		case word == protocol.Hello && detail == protocol.Build():
			return nil
		default:
			return r.explainRefusal(word, detail)
		}
	}
}

// script is one compound command that ends in exit, so that sh has read all of it before it runs
// any, and can never take what follows for commands.
func (r Dialer) script(offered map[string]executable, command string) string {
	start := []string{"start", r.AgentPath, "", command}
	if r.Sudo {
		start[2] = "sudo"
	}
	for machine, binary := range offered {
		start = append(start, machine, binary.hash, strconv.FormatInt(binary.size, 10))
	}
	return "{\n" + bootstrap + ui.ShellQuote(start...) + "\nexit 1\n}\n"
}

// nextMarker copies the lines that are not ours to others.
func nextMarker(output *bufio.Reader, others io.Writer) (word, detail string, err error) {
	for {
		line, err := output.ReadSlice('\n')
		if said, ours := strings.CutPrefix(strings.TrimSpace(string(line)), protocol.Marker); ours && err == nil {
			word, detail, _ = strings.Cut(said, " ")
			return word, detail, nil
		}
		if _, _ = others.Write(line); err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", "", err
		}
	}
}
