package transport

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

//go:embed bootstrap.sh
var bootstrap string

// The handshake messages of bootstrap.sh.
const (
	saidSend         = "send"
	saidStarting     = "starting"
	saidNoCache      = "no-cache"
	saidOtherMachine = "other-machine"
	saidNotInstalled = "not-installed"
)

const installHint = "install locktrial on the host, and name it with --agent-path"

type executable struct {
	file *os.File
	size int64
	hash string
}

// self stays open, so that all hosts get the same bytes even if the file is replaced.
var self = sync.OnceValues(func() (executable, error) {
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return executable{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return executable{file, size, hex.EncodeToString(hash.Sum(nil))}, err
})

func (r Dialer) handshake(conn *Conn, remote bool, command string) error {
	var binary executable
	if remote {
		var err error
		if binary, err = self(); err != nil {
			return fmt.Errorf("reading our own binary: %w", err)
		}
		_, _ = io.WriteString(conn, r.script(binary, command)) // a command that has failed says why below
	}
	for starting := !remote; ; {
		word, detail, err := nextMarker(conn.reader)
		switch {
		case err != nil:
			return explainEnd(conn.ExitReason(), starting)
		case word == saidSend:
			go func() { _, _ = io.Copy(conn, io.NewSectionReader(binary.file, 0, binary.size)) }() // the host checks the hash
		case word == saidStarting:
			starting = true
		case word == protocol.Hello && detail == protocol.Build():
			return nil
		default:
			return r.explainRefusal(word, detail)
		}
	}
}

// script is one compound command that ends in exit, so that sh has read all of it before it runs
// any, and can never take what follows for commands.
func (r Dialer) script(binary executable, command string) string {
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	sudo := ""
	if r.Sudo {
		sudo = "sudo"
	}
	start := ui.ShellQuote("start", machine, binary.hash, strconv.FormatInt(binary.size, 10), r.AgentPath, sudo, command)
	return "{\n" + bootstrap + start + "\nexit 1\n}\n"
}

func nextMarker(output *bufio.Reader) (word, detail string, err error) {
	for {
		line, err := output.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", "", err
		}
		if said, ours := strings.CutPrefix(strings.TrimSpace(string(line)), protocol.Marker); ours {
			word, detail, _ = strings.Cut(said, " ")
			return word, detail, nil
		}
	}
}

func (r Dialer) explainRefusal(word, detail string) error {
	switch word {
	case protocol.Hello:
		return ui.WithHint(fmt.Errorf("version mismatch: it runs locktrial %s, and this is %s", detail, protocol.Build()),
			"install the same release on both, or leave out --agent-path so that this binary is sent")
	case saidNoCache:
		return ui.WithHint(fmt.Errorf("cannot send the binary: %s", detail),
			installHint+"; or set LOCKTRIAL_CACHE there to a local directory that allows programs")
	case saidOtherMachine:
		return ui.WithHint(fmt.Errorf("it runs %s, and this binary is for Linux on %s", detail, runtime.GOARCH), installHint)
	case saidNotInstalled:
		return fmt.Errorf("--agent-path %s is not a program there", r.AgentPath)
	}
	return fmt.Errorf("unexpected answer %q", word+" "+detail)
}

func explainEnd(message string, starting bool) error {
	failed := fmt.Errorf("cannot connect: %s", message)
	switch {
	case starting && strings.Contains(message, "sudo"):
		return ui.WithHint(fmt.Errorf("--sudo failed: %s", message), "--sudo needs a sudoers rule with NOPASSWD; or log in as root")
	case starting:
		return ui.WithHint(fmt.Errorf("locktrial did not start: %s", message),
			"a binary that is sent to other hosts should be static: build it with make, or with CGO_ENABLED=0")
	case strings.Contains(message, "Host key verification failed"):
		return ui.WithHint(failed, "log in once with ssh yourself, to check the host's key and accept it")
	case strings.Contains(message, "Permission denied"):
		return ui.WithHint(failed, "locktrial cannot answer a password prompt: use a key, ssh-agent, or an open ControlMaster")
	}
	return ui.WithHint(failed, "check that you can reach it with the same command; --ssh and --via change how")
}

func errNoAnswer(timeout time.Duration) error {
	return ui.WithHint(fmt.Errorf("no answer within %s", ui.Duration(timeout)),
		"check that the login asks nothing, and that a --via command passes stdin on, as kubectl exec -i does")
}
