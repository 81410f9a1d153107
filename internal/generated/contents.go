package generated

import (
	"bytes"
	"fmt"
	"slices"
	"time"
)

// contents is what a file would hold on a local disk.
type contents struct {
	data    []byte
	changes []changed
}

// changed says which step changed some bytes, by which process, and when its calls had returned.
type changed struct {
	extent
	step, process int
	at            time.Time
}

// patternSize divides no size of a block, so that a block in the wrong place shows.
const patternSize = 7

// pattern returns the data of the nth write. Its first byte differs from that of the writes around it.
func pattern(n int, size int64) []byte {
	unit := fmt.Appendf(nil, "%c%05d.", 'A'+n%26, n%100_000)
	return bytes.Repeat(unit, int(size)/patternSize+1)[:size]
}

func (c *contents) size() int64 { return int64(len(c.data)) }

func (c *contents) resize(size int64) {
	c.data = append(c.data[:min(size, c.size())], make([]byte, max(size-c.size(), 0))...)
}

func (c *contents) write(offset int64, data []byte) {
	c.resize(max(c.size(), offset+int64(len(data))))
	copy(c.data[offset:], data)
}

func (c *contents) read(offset, size int64) []byte {
	return c.data[min(offset, c.size()):min(offset+size, c.size())]
}

// lastChange returns the latest change of a byte. If there was none, the file's size is in question, and so the latest of all.
func (c *contents) lastChange(offset int64) (last changed, found bool) {
	for _, change := range slices.Backward(c.changes) {
		if change.overlaps(extent{offset, offset + 1}) {
			return change, true
		}
	}
	if len(c.changes) == 0 {
		return changed{}, false
	}
	return c.changes[len(c.changes)-1], true
}

// firstDifference returns where a read departs from what it should have returned, or -1. Under a lock on a range, a
// host need not know that another has made the file longer, so the end of the file may stand for a hole.
func firstDifference(got, want []byte, sizeIsKnown bool) int {
	if bytes.Equal(got, want) {
		return -1
	}
	for i := range max(len(got), len(want)) {
		switch {
		case i < len(got) && i < len(want):
			if got[i] != want[i] {
				return i
			}
		case sizeIsKnown, i < len(got) && got[i] != 0, i < len(want) && want[i] != 0:
			return i
		}
	}
	return -1
}
