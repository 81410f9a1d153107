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
	// nodeRow matches a row of sinfo -N --noheader: a node, its count of 1, a partition and a state.
	nodeRow = regexp.MustCompile(`^\S+\s+1\s+\S+\s+[a-zA-Z_/+]+[*~#!%$@^-]?(\s|$)`)
	// comment needs its space, since sinfo writes # after the state of a node that is powering up.
	comment = regexp.MustCompile(`(^|\s)#.*`)
)

// ReadHosts reads a file with a host or a host list on each line, or what sinfo or ansible --list-hosts has printed.
// A host that is named again counts once, since sinfo has a row for each of a node's partitions.
func ReadHosts(path string) (hosts []string, err error) {
	text, err := input.ReadText(path, largestHostFile)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	var header []string
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		words := strings.Fields(line)
		if len(words) == 0 || heading.MatchString(line) {
			continue
		} else if slices.Contains(words, "NODELIST") {
			header = words
			continue
		}
		names, err := hostsInLine(line, header)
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

// hostsInLine takes the names of sinfo's columns, if it has printed them.
func hostsInLine(line string, header []string) ([]string, error) {
	words := strings.Fields(line)
	list, column, counts := words[0], slices.Index(header, "NODELIST"), slices.Index(header, "NODES")
	switch {
	case len(words) == 1, column == 0:
	case header == nil && !nodeRow.MatchString(line):
		return nil, errors.New("it has several words: put each host, or list of hosts, on a line of its own")
	case header == nil:
	case counts >= 0 && counts < len(words) && words[counts] == "0":
		return nil, nil // a partition with no nodes
	// In what sinfo --long prints, a node without a reservation has a blank cell.
	case column == len(header)-1 && len(words) == column && slices.Contains(header, "RESERVATION"):
		list = words[len(words)-1]
	case len(words) < len(header):
		return nil, errors.New("it has fewer columns than sinfo's header: use sinfo -N")
	default:
		list = words[column]
	}
	names, err := Expand(list)
	for _, name := range names {
		if _, err := parseLogin(name); err != nil {
			return nil, err
		}
	}
	return names, err
}
