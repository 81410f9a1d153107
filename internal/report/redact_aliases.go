package report

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// aliasKind is the stem of an alias.
type aliasKind string

const (
	hostName  aliasKind = "host"
	userName  aliasKind = "user"
	pathName  aliasKind = "/path"
	otherName aliasKind = "name"
)

type aliases struct {
	given  map[string]string
	counts map[aliasKind]int
}

func newAliases() *aliases { return &aliases{map[string]string{}, map[aliasKind]int{}} }

// of returns a name's alias. A single letter gives nothing away, and "a" is also a word.
func (a *aliases) of(k aliasKind, name string) string {
	if len(name) <= 1 {
		return name
	}
	if a.given[name] == "" {
		a.counts[k]++
		a.given[name] = string(k) + strconv.Itoa(a.counts[k])
	}
	return a.given[name]
}

// scrubber returns a function that replaces, in free text, the names learnt so far and whatever
// else looks like a path, an address, a domain name or user@host.
func (a *aliases) scrubber() func(string) string {
	for _, name := range slices.Sorted(maps.Keys(a.given)) {
		short, _, qualified := strings.Cut(name, ".")
		if qualified && len(short) > 1 && unicode.IsLetter(rune(short[0])) && a.given[short] == "" {
			a.given[short] = a.given[name]
		}
	}
	known := slices.SortedFunc(maps.Keys(a.given), func(x, y string) int { return cmp.Or(len(y)-len(x), strings.Compare(x, y)) })
	shape := regexp.MustCompile(`^(?:(/[^\s"':,;()]+)|([\pL\d._-]+)@([\pL\d.-]*[\pL\d])|([[:xdigit:]]*:[[:xdigit:]:.]*[[:xdigit:]])|` +
		`(\d+\.\d+\.\d+\.\d+|(?:[\pL\d-]+\.){2,}\pL{2,}|[\pL\d-]+\.(?:com|net|org|io|local|lan|corp|internal)\b))`)
	return func(text string) string {
		var out strings.Builder
		for previous := ' '; text != ""; {
			if !inWord(previous) {
				if alias, size := a.match(text, known, shape); size > 0 {
					out.WriteString(alias)
					text, previous = text[size:], 'x'
					continue
				}
			}
			r, size := utf8.DecodeRuneInString(text)
			out.WriteString(text[:size])
			text, previous = text[size:], r
		}
		return out.String()
	}
}

// match returns the alias of the longest name that text starts with, and that name's size.
func (a *aliases) match(text string, known []string, shape *regexp.Regexp) (alias string, size int) {
	for _, name := range known {
		if len(text) < len(name) || !strings.EqualFold(text[:len(name)], name) {
			continue
		}
		if next, _ := utf8.DecodeRuneInString(text[len(name):]); !inWord(next) {
			alias, size = cmp.Or(a.given[text[:len(name)]], a.given[name]), len(name)
			break
		}
	}
	found := shape.FindStringSubmatch(text)
	switch {
	case found == nil || len(found[0]) <= size:
		return alias, size
	case found[1] != "":
		return a.of(pathName, found[1]), len(found[0])
	case found[2] != "":
		return a.of(userName, found[2]) + "@" + a.of(hostName, found[3]), len(found[0])
	case found[4] != "":
		if _, err := netip.ParseAddr(found[4]); err != nil && strings.Count(found[4], ":") < 5 {
			return alias, size // a time of day, say, and no IPv6 or MAC address
		}
	}
	return a.of(hostName, found[0]), len(found[0])
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
