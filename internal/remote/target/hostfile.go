package target

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"locktrial/internal/base/input"
)

const largestHostFile = 4 << 20

var (
	// heading matches what ansible --list-hosts prints before the hosts, and the date that sinfo --long prints.
	heading = regexp.MustCompile(`^(hosts \(\d+\):|\w{3} \w{3} +\d+ \d\d:\d\d:\d\d \d{4})$`)
	// nodeRow matches a row of sinfo -N --noheader: a node, a count of nodes, a partition and a state.
	nodeRow = regexp.MustCompile(`^\S+\s+\d+\s+\S+\s+\S+`)
)

// ReadHosts reads a file with a host or a host list on each line, or what sinfo or ansible --list-hosts has printed.
// A host that is named again counts once, since sinfo has a row for each of a node's partitions.
func ReadHosts(path string) (hosts []string, err error) {
	text, err := input.ReadText(path, largestHostFile)
	if err != nil {
		return nil, err
	}
	seen, column := map[string]bool{}, -1
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		words := strings.Fields(line)
		if len(words) == 0 || heading.MatchString(line) {
			continue
		} else if at := slices.Index(words, "NODELIST"); at >= 0 {
			column = at
			continue
		}
		names, err := hostsInLine(line, column)
		for _, name := range names {
			if !seen[name] {
				seen[name], hosts = true, append(hosts, name)
			}
		}
		if err == nil && len(hosts) > MostHosts {
			err = errTooMany
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%s: it names no host", path)
	}
	return hosts, nil
}

// hostsInLine takes the column of sinfo's node list, which is -1 if there was no header.
func hostsInLine(line string, column int) ([]string, error) {
	words := strings.Fields(line)
	switch {
	case column >= len(words):
		return nil, nil // a partition with no nodes
	case column < 0 && len(words) > 1 && !nodeRow.MatchString(line):
		return nil, errors.New("it has several words: put each host, or list of hosts, on a line of its own")
	}
	names, err := Expand(words[max(column, 0)])
	for _, name := range names {
		if _, err := parseLogin(name); err != nil {
			return nil, err
		}
	}
	return names, err
}
