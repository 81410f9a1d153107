// Package target reads the [user@]host:/dir arguments that name a directory on a host.
package target

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"locktrial/internal/base/proc"
	"locktrial/internal/ui"
)

// Max is the most targets that one command takes.
const Max = 32

// Target is a path on a host.
type Target struct {
	Name string // what reports call it; unique among the targets of a command
	User string
	Host string // empty for this machine
	Path string // absolute
	Node string // the Kubernetes node, where there is one
}

// String returns the target as it would be typed.
func (t Target) String() string {
	host := t.Host
	if host == "" {
		return t.Path
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if t.User != "" {
		host = t.User + "@" + host
	}
	return host + ":" + t.Path
}

// ParseAll reads 1 to Max targets and gives each a name of its own.
func ParseAll(words []string) ([]Target, error) {
	if len(words) == 0 {
		return nil, ui.WithHint(errors.New("no target given"), "name the shared directory on each host, as in a:/mnt/store b:/mnt/store")
	}
	if len(words) > Max {
		return nil, fmt.Errorf("%d targets given, but the most is %d", len(words), Max)
	}
	targets := make([]Target, len(words))
	uses := map[string]int{}
	for i, word := range words {
		parsed, err := parse(word)
		if err != nil {
			return nil, ui.WithHint(fmt.Errorf("target %q: %w", word, err), "a target is [user@]host:/dir, or /dir on this machine")
		}
		if uses[parsed.Name]++; uses[parsed.Name] > 1 {
			parsed.Name = fmt.Sprintf("%s#%d", parsed.Name, uses[parsed.Name])
		}
		targets[i] = parsed
	}
	return targets, nil
}

func parse(word string) (Target, error) {
	if word == "" || strings.ContainsRune(word, 0) || !utf8.ValidString(word) {
		return Target{}, errors.New("it is empty or not UTF-8 text")
	}
	// As with scp, a slash before any colon makes it a local path.
	if front, _, _ := strings.Cut(word, "/"); !strings.Contains(front, ":") {
		path, err := proc.Absolute(word)
		return Target{Name: "local", Path: path}, err
	}
	login, path, found := strings.Cut(word, ":/")
	if !found {
		return Target{}, errors.New("the directory must be an absolute path")
	}
	parsed := Target{Host: login, Path: "/" + path}
	if at := strings.LastIndex(login, "@"); at >= 0 {
		parsed.User, parsed.Host = login[:at], login[at+1:]
		// An account of a Windows domain is DOMAIN\name.
		if domain, name, _ := strings.Cut(parsed.User, `\`); !validName(parsed.User) && (!validName(domain) || !validName(name)) {
			return Target{}, fmt.Errorf("%q is not a user name", parsed.User)
		}
	}
	if strings.HasPrefix(parsed.Host, "[") && strings.HasSuffix(parsed.Host, "]") {
		parsed.Host = parsed.Host[1 : len(parsed.Host)-1]
	} else if strings.Contains(parsed.Host, ":") {
		return Target{}, errors.New("put an IPv6 address in brackets, and a port in --ssh 'ssh -p PORT'")
	}
	if !validName(parsed.Host) {
		return Target{}, fmt.Errorf("%q is not a host name", parsed.Host)
	}
	parsed.Name = parsed.Host
	return parsed, nil
}

// validName refuses what ssh would take for an option, or pass to a ProxyCommand's shell.
func validName(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:%@+", r)
	})
}
