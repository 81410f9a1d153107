package results

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Three bytes of JSON can become a struct of hundreds, so a file's size does not bound the memory that it needs.
// The limits are above what 32 hosts produce with every benchmark and fault.
const (
	maxDepth = 32
	// maxItems is for one list or object. Only a history's operations and a histogram may be longer.
	maxItems = 5000
	// maxRecords is for the items of all lists together, apart from the small buckets of histograms.
	maxRecords = 300_000
	maxTokens  = 8_000_000
)

// shortLists have lower limits, because reports set their items against one another.
var shortLists = []struct {
	key   string
	limit int
}{{"hosts", 100}, {"options", 100}, {"probes", 500}}

// container is a list or an object that is being read.
type container struct {
	// key is the name under which it stands, and latest the last name that was read in it.
	key           string
	latest        []byte // as it is written, in its quotes
	list, small   bool
	tokens, limit int
}

func (c *container) child(list bool) container {
	if c.list { // its items have no names
		return container{list: list, small: c.small, limit: maxItems}
	}
	key := strings.Trim(string(c.latest), `"`)
	if strings.Contains(key, `\`) {
		_ = json.Unmarshal(c.latest, &key) // invalid JSON is refused later
	}
	child := container{key: key, list: list, small: c.small || key == "histogram", limit: maxItems}
	if list && (child.key == "operations" || child.key == "histogram") {
		child.limit = maxTokens
	}
	for _, short := range shortLists {
		if strings.EqualFold(short.key, child.key) { // as json.Unmarshal matches a field
			child.limit = short.limit
		}
	}
	return child
}

// checkSize refuses JSON with too many parts, without building them. It leaves invalid JSON to json.Unmarshal,
// which checks the syntax before it builds anything.
func checkSize(data []byte) error {
	open, records := []container{{limit: maxItems}}, 0
	for range maxTokens {
		var token []byte
		if token, data = nextToken(data); len(token) == 0 || len(open) == 1 && (open[0].tokens > 0 || token[0] != '{' && token[0] != '[') {
			return nil
		}
		if token[0] == ']' || token[0] == '}' {
			open = open[:len(open)-1]
			continue
		}
		in := &open[len(open)-1]
		in.tokens++
		if in.list && !in.small {
			records++
		}
		if token[0] == '"' && !in.list {
			in.latest = token
		} else if token[0] == '[' || token[0] == '{' {
			open = append(open, in.child(token[0] == '['))
		}
		switch {
		case len(open) > maxDepth:
			return fmt.Errorf("nested more deeply than the limit of %d levels", maxDepth)
		case in.tokens > in.limit:
			return fmt.Errorf("%.40q has more items than the limit of %d", in.key, in.limit)
		case records > maxRecords:
			return fmt.Errorf("its lists have more items than the limit of %d", maxRecords)
		}
	}
	return fmt.Errorf("it has more keys and values than the limit of %d", maxTokens)
}

// nextToken cuts off a bracket, a string or a literal. json.Decoder does that too, but takes several times as long
// as it takes to decode the whole file, which counts in a history of a thousand runs.
func nextToken(data []byte) (token, rest []byte) {
	for len(data) > 0 && (data[0] <= ' ' || data[0] == ',' || data[0] == ':') {
		data = data[1:]
	}
	end := min(1, len(data))
	switch {
	case end == 0 || data[0] == '[' || data[0] == ']' || data[0] == '{' || data[0] == '}':
	case data[0] == '"':
		for ; end < len(data) && data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(data))
	default:
		for end < len(data) && data[end] > ' ' && data[end] != ',' && data[end] != ']' && data[end] != '}' {
			end++
		}
	}
	return data[:end], data[end:]
}
