package target

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MostHosts is the longest list of hosts.
const MostHosts = 5000

var (
	errTooMany = fmt.Errorf("it names more than %d hosts, which is the most", MostHosts)
	// listItem matches one name of a list. A comma inside brackets does not end it.
	listItem    = regexp.MustCompile(`(?:\[[^]]*\]|[^,])+`)
	numberRange = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9}))?$`)
	lastNumber  = regexp.MustCompile(`^(.*?)(\d{1,9})$`)
)

// Expand returns the names in a host list as Slurm and pdsh write it, such as login,n[001-512,600].
func Expand(list string) (names []string, err error) {
	for _, item := range listItem.FindAllString(list, -1) {
		if names, err = appendExpanded(names, item); err != nil {
			return nil, err
		}
	}
	if len(names) == 0 {
		return nil, errors.New("it names no host")
	}
	return names, nil
}

func appendExpanded(names []string, item string) (_ []string, err error) {
	before, rest, opened := strings.Cut(item, "[")
	ranges, after, closed := strings.Cut(rest, "]")
	// Brackets with a colon in them hold an IPv6 address.
	if !opened || !closed || strings.Contains(ranges, ":") && before == "" {
		if len(names) == MostHosts {
			return nil, errTooMany
		}
		return append(names, item), nil
	}
	for span := range strings.SplitSeq(ranges, ",") {
		ends := numberRange.FindStringSubmatch(span)
		if ends == nil {
			return nil, fmt.Errorf("[%s] is not a range of numbers, such as [01-16,20]", ranges)
		}
		first, _ := strconv.Atoi(ends[1]) // the pattern allows only digits
		last, _ := strconv.Atoi(cmp.Or(ends[2], ends[1]))
		if last < first {
			return nil, fmt.Errorf("the range %s runs backwards", span)
		}
		for n := first; n <= last; n++ {
			if names, err = appendExpanded(names, fmt.Sprintf("%s%0*d%s", before, len(ends[1]), n, after)); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}

// Fold returns a host list that Expand turns into the names, in the same order.
func Fold(names []string) string {
	type span struct {
		stem        string
		width       int // of the first number; 0 for a name that ends in none
		first, last int
	}
	var spans []span
	for _, name := range names {
		parts := lastNumber.FindStringSubmatch(name)
		if parts == nil || strings.ContainsAny(name, ":#") {
			spans = append(spans, span{stem: name})
			continue
		}
		if i := len(spans) - 1; i >= 0 && spans[i].width > 0 && name == fmt.Sprintf("%s%0*d", spans[i].stem, spans[i].width, spans[i].last+1) {
			spans[i].last++
			continue
		}
		number, _ := strconv.Atoi(parts[2]) // the pattern allows only digits
		spans = append(spans, span{parts[1], len(parts[2]), number, number})
	}
	var items []string
	for len(spans) > 0 {
		end := slices.IndexFunc(spans, func(s span) bool { return s.width == 0 || s.stem != spans[0].stem })
		if end < 0 {
			end = len(spans)
		}
		var ranges []string
		for _, s := range spans[:end] {
			if ranges = append(ranges, fmt.Sprintf("%0*d", s.width, s.first)); s.last > s.first {
				ranges[len(ranges)-1] += fmt.Sprintf("-%0*d", s.width, s.last)
			}
		}
		numbers := strings.Join(ranges, ",")
		if strings.ContainsAny(numbers, ",-") {
			numbers = "[" + numbers + "]"
		}
		items, spans = append(items, spans[0].stem+numbers), spans[max(end, 1):]
	}
	return strings.Join(items, ",")
}
