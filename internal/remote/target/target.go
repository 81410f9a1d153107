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

// Max is the most targets that a command takes which keeps all of them connected.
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

// ParseAll reads 1 to most targets, each of which may have a host list, and gives each a name of its own.
func ParseAll(words []string, most int) (targets []Target, err error) {
	if len(words) == 0 {
		return nil, ui.WithHint(errors.New("no target given"), "name the shared directory on each host, as in a:/mnt/store b:/mnt/store")
	}
	for _, word := range words {
		parsed, err := parse(word)
		if err != nil {
			return nil, ui.WithHint(fmt.Errorf("target %q: %w", word, err), "a target is [user@]host:/dir, or /dir on this machine")
		}
		if targets = append(targets, parsed...); len(targets) > MostHosts {
			return nil, fmt.Errorf("more than %d targets given, which is the most", MostHosts)
		}
	}
	if len(targets) > most {
		return nil, ui.WithHint(fmt.Errorf("%d targets given, but the most is %d", len(targets), most),
			fmt.Sprintf("locktrial check takes up to %d", MostHosts))
	}
	uses := map[string]int{}
	for i, t := range targets {
		if uses[t.Name]++; uses[t.Name] > 1 {
			targets[i].Name = fmt.Sprintf("%s#%d", t.Name, uses[t.Name])
		}
	}
	return targets, nil
}

// Words returns the targets as they would be typed, with a host list for each run of more than four that differ only in the host.
func Words(targets []Target) (words []string) {
	const spelledOut = 4
	for len(targets) > 0 {
		first, hosts := targets[0], []string{}
		for _, t := range targets {
			if t.User != first.User || t.Path != first.Path || t.Host == "" || strings.Contains(t.Host, ":") {
				break
			}
			hosts = append(hosts, t.Host)
		}
		if len(hosts) > spelledOut {
			first.Host, targets = Fold(hosts), targets[len(hosts)-1:]
		}
		words, targets = append(words, first.String()), targets[1:]
	}
	return words
}

func parse(word string) (targets []Target, err error) {
	if word == "" || strings.ContainsRune(word, 0) || !utf8.ValidString(word) {
		return nil, errors.New("it is empty or not UTF-8 text")
	}
	// As with scp, a slash before any colon makes it a local path.
	if front, _, _ := strings.Cut(word, "/"); !strings.Contains(front, ":") {
		path, err := proc.Absolute(word)
		return []Target{{Name: "local", Path: path}}, err
	}
	login, path, found := strings.Cut(word, ":/")
	if !found {
		return nil, errors.New("the directory must be an absolute path")
	}
	user := login[:strings.LastIndex(login, "@")+1]
	hosts, err := Expand(login[len(user):])
	for _, host := range hosts {
		parsed, err := parseLogin(user + host)
		if err != nil {
			return nil, err
		}
		parsed.Path = "/" + path
		targets = append(targets, parsed)
	}
	return targets, err
}

// parseLogin reads [user@]host.
func parseLogin(login string) (Target, error) {
	parsed := Target{Host: login}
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
