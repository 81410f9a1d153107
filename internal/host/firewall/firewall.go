// Package firewall cuts this host off from its file server with an nftables table. The cut lasts
// only while it is renewed, so the host heals itself even if every locktrial process is killed.
package firewall

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

// Firewall makes and heals cuts, and remembers the one that is up.
type Firewall struct {
	mu     sync.Mutex
	active string
	closed bool
}

// Cut makes a cut, or renews it for another Lifetime. A renewal replaces the table, so it returns
// what the old table's counter had reached.
func (f *Firewall) Cut(cut protocol.Cut) (dropped int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return 0, errors.New("the agent is exiting")
	}
	if cut.LossPercent > 0 && f.active == cut.Name {
		// If somebody has removed the table, nothing was counted, and the renewal puts it back.
		listed, _ := nft("", "list", "counter", "inet", cut.Name, protocol.DropCounter)
		_, count, _ := strings.Cut(listed, "packets ")
		_, _ = fmt.Sscan(count, &dropped)
	}
	f.active = cut.Name
	_, err = nft(cut.Rules(), "-f", "-")
	return dropped, err
}

// Heal removes one of our tables.
func (f *Firewall) Heal(name string) error {
	if _, _, ours := protocol.ParseTableName(name); !ours {
		return fmt.Errorf("%q is not a table of ours", name)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	_, err := nft(protocol.DeleteTable(name), "-f", "-")
	if err == nil && name == f.active {
		f.active = ""
	}
	return err
}

// Close heals the cut that is up, and allows no other.
func (f *Firewall) Close() error {
	f.mu.Lock()
	active := f.active
	f.closed = true
	f.mu.Unlock()
	if active == "" {
		return nil
	}
	return f.Heal(active)
}

// Tables returns the names of our tables on this host.
func Tables() ([]string, error) {
	listed, err := nft("", "list", "tables", "inet")
	if errors.Is(err, errNoNFT) {
		return nil, nil
	}
	var names []string
	for word := range strings.FieldsSeq(listed) {
		if _, _, ours := protocol.ParseTableName(word); ours {
			names = append(names, word)
		}
	}
	return names, err
}

var errNoNFT = errors.New("nft is not installed")

// findNFT looks only once, when a cut is planned: during the cut, a directory of PATH may be on the mount that hangs.
var findNFT = sync.OnceValues(func() (string, error) {
	path, err := exec.LookPath("/usr/sbin/nft") // a login's PATH may lack sbin
	if err != nil {
		path, err = exec.LookPath("nft")
	}
	if err != nil {
		return "", ui.WithHint(errNoNFT, "install nftables there, or "+useHooks)
	}
	return filepath.EvalSymlinks(path)
})

func nft(input string, args ...string) (string, error) {
	path, err := findNFT()
	if err != nil {
		return "", err
	}
	if os.Geteuid() != 0 {
		return "", ui.WithHint(errors.New("firewall rules need root"), "add --sudo, or log in as root")
	}
	command := exec.Command(path, args...)
	var stderr ui.Tail
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("nft failed: %s: %w", stderr.String(), err)
	}
	return string(output), nil
}
