package results

import (
	"bytes"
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
var shortLists = map[string]int{"hosts": 100, "options": 100, "probes": 500}

// container is a list or an object that is being read.
type container struct {
	// key is the name under which it stands, and latest the last name that was read in it.
	key, latest   string
	list, small   bool
	tokens, limit int
}

func (c container) child(list bool) container {
	child := container{key: c.latest, list: list, small: c.small || c.latest == "histogram", limit: maxItems}
	if list && (child.key == "operations" || child.key == "histogram") {
		child.limit = maxTokens
	}
	for key, limit := range shortLists {
		if strings.EqualFold(key, child.key) { // as json.Unmarshal matches a field
			child.limit = limit
		}
	}
	return child
}

// checkSize refuses JSON with too many parts, without building them. It leaves invalid JSON to json.Unmarshal,
// which checks the syntax before it builds anything.
func checkSize(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // or a number that is too large for a float would end the check early
	open, records := []container{{limit: maxItems}}, 0
	for range maxTokens {
		token, err := decoder.Token()
		if err != nil {
			return nil
		}
		if token == json.Delim(']') || token == json.Delim('}') {
			open = open[:len(open)-1]
			continue
		}
		in := &open[len(open)-1]
		in.tokens++
		if in.list && !in.small {
			records++
		}
		switch token := token.(type) {
		case string:
			if !in.list {
				in.latest = token
			}
		case json.Delim:
			open = append(open, in.child(token == '['))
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
