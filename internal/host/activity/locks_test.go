package activity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/testkit/seeded"
)

// table gives each call 2 ns, and starts them 10 ns apart from 10 on.
type table struct {
	*Locks
	ended []protocol.Hold
	now   time.Duration
}

func newTable() *table {
	t := &table{}
	t.Locks = NewLocks(func(h protocol.Hold) { t.ended = append(t.ended, h) })
	return t
}

func (t *table) do(calls ...bpf.FileCall) {
	for _, call := range calls {
		t.now += 10
		call.Start, call.Duration = t.now, 2
		t.Apply(call)
	}
}

func (t *table) holds() (lines []string) {
	for _, h := range append(t.ended, t.Held()...) {
		lines = append(lines, fmt.Sprintf("%s: %d to %d, released %t", h.Describe(), h.From, h.Until, h.Released))
	}
	return lines
}

func by(pid int, description uint64, call bpf.FileCall) bpf.FileCall {
	call.Process.PID, call.Description, call.Inode, call.File = pid, description, 7, "lock"
	return call
}

func fcntl(command int, kind int16, start, length int64) bpf.FileCall {
	return by(1, 1, bpf.FileCall{Operation: bpf.Locking, Syscall: "fcntl", Flags: command, Lock: unix.Flock_t{Type: kind, Start: start, Len: length}})
}

func flock(operation int) bpf.FileCall {
	return by(1, 1, bpf.FileCall{Operation: bpf.Locking, Syscall: "flock", Flags: operation})
}

func refused(call bpf.FileCall) bpf.FileCall {
	call.Error = "EAGAIN"
	return call
}

func TestAHoldIsNeverLongerThanTheTruth(t *testing.T) {
	write, read := fcntl(unix.F_SETLK, unix.F_WRLCK, 0, 8), fcntl(unix.F_SETLK, unix.F_RDLCK, 0, 8)
	closing, exit := bpf.FileCall{Operation: bpf.Closing}, bpf.FileCall{Operation: bpf.ClosingAll, Process: bpf.Process{PID: 1}}
	const held, freed = "fcntl write, 0+8: 12 to 12, released false", "fcntl write, 0+8: 12 to 20, released true"
	for name, c := range map[string]struct {
		calls []bpf.FileCall
		want  []string
	}{
		"a refusal":                  {[]bpf.FileCall{refused(write)}, nil},
		"a query":                    {[]bpf.FileCall{write, fcntl(unix.F_GETLK, unix.F_UNLCK, 0, 0), fcntl(unix.F_GETLK, unix.F_WRLCK, 9, 1)}, []string{held}},
		"the same lock again":        {[]bpf.FileCall{write, write}, []string{held}},
		"an unlock":                  {[]bpf.FileCall{write, fcntl(unix.F_SETLK, unix.F_UNLCK, 0, 0)}, []string{freed}},
		"an unlock that fails":       {[]bpf.FileCall{write, refused(fcntl(unix.F_SETLK, unix.F_UNLCK, 0, 0))}, []string{freed}},
		"a close of any descriptor":  {[]bpf.FileCall{write, by(1, 2, closing)}, []string{freed}},
		"another process's close":    {[]bpf.FileCall{write, by(2, 1, closing)}, []string{held}},
		"an exit":                    {[]bpf.FileCall{write, exit}, []string{freed}},
		"a downgrade":                {[]bpf.FileCall{write, read}, []string{freed, "fcntl read, 0+8: 22 to 22, released false"}},
		"a refused upgrade":          {[]bpf.FileCall{read, refused(write)}, []string{"fcntl read, 0+8: 12 to 12, released false"}},
		"a refused upgrade of flock": {[]bpf.FileCall{flock(unix.LOCK_SH), refused(flock(unix.LOCK_EX))}, []string{"flock read, whole file: 12 to 20, released true"}},
		"flock and another file":     {[]bpf.FileCall{flock(unix.LOCK_EX), by(1, 2, closing)}, []string{"flock write, whole file: 12 to 12, released false"}},
		"flock and a child's unlock": {[]bpf.FileCall{flock(unix.LOCK_EX), by(2, 1, flock(unix.LOCK_UN))}, []string{"flock write, whole file: 12 to 20, released true"}},
	} {
		table := newTable()
		table.do(c.calls...)
		if diff := cmp.Diff(c.want, table.holds()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestRangesAgreeWithAModelOfEachByte(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		const size = 12 // the last byte stands for all that follow
		var want [size]proc.Mode
		table := newTable()
		for range 30 {
			kind, start := random.IntN(3), random.IntN(size-1)
			length := random.IntN(size - start)
			table.do(fcntl(unix.F_SETLK, []int16{unix.F_RDLCK, unix.F_WRLCK, unix.F_UNLCK}[kind], int64(start), int64(length)))
			var got [size]proc.Mode
			for i := range size {
				if i >= start && (length == 0 || i < start+length) {
					want[i] = []proc.Mode{proc.Read, proc.Write, ""}[kind]
				}
				for _, h := range table.Held() {
					if h.Overlaps(proc.Lock{Start: int64(i), Length: 1}) {
						got[i] += h.Mode
					}
				}
			}
			if got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func TestConfirm(t *testing.T) {
	entry := []proc.Entry{{Lock: proc.Lock{API: proc.Flock, Mode: proc.Write}, File: proc.File{Inode: 7}}}
	unlocking := flock(unix.LOCK_UN)
	unlocking.Start = 150
	for name, c := range map[string]struct {
		first, second []proc.Entry
		inProgress    []bpf.FileCall
		open          bool
		want          string
	}{
		"still listed":              {entry, entry, nil, false, "12 to 200, released false"},
		"gone without a call":       {entry, nil, nil, true, "12 to 100, released true"},
		"an unlock is on its way":   {entry, entry, []bpf.FileCall{unlocking}, true, "12 to 150, released false"},
		"never listed, but open":    {nil, nil, nil, true, "12 to 200, released false"},
		"never listed, nor is open": {nil, nil, nil, false, "12 to 12, released true"},
	} {
		table := newTable()
		table.do(flock(unix.LOCK_EX))
		table.confirm(100, c.first, nil, func(*hold) bool { return c.open })
		table.confirm(200, c.second, c.inProgress, func(*hold) bool { return c.open })
		if got := table.holds(); !slices.Equal(got, []string{"flock write, whole file: " + c.want}) {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestASyncCountsAsAWriteOnlyAfterOne(t *testing.T) {
	var counts []int64
	var sofar tally
	write, sync := by(1, 1, bpf.FileCall{Operation: bpf.Writing}), by(1, 1, bpf.FileCall{Operation: bpf.Syncing})
	for _, call := range []bpf.FileCall{sync, refused(write), write, refused(sync), sync, sync} {
		sofar.addCall(call, newTable().Locks)
		counts = append(counts, int64(len(sofar.take(nil, nil).Writes)))
	}
	if want := []int64{0, 0, 1, 0, 1, 0}; !slices.Equal(counts, want) {
		t.Errorf("got %v, want %v", counts, want)
	}
}

func TestWritesAfterDifferentInheritedLocksAreNotSummed(t *testing.T) {
	var sofar tally
	table := newTable()
	for range 2 {
		table.do(flock(unix.LOCK_EX), by(1, 1, bpf.FileCall{Operation: bpf.ClosingAll}))
		for range 3 {
			sofar.addCall(by(2, 2, bpf.FileCall{Operation: bpf.Writing, Start: table.now}), table.Locks)
		}
	}
	if got := sofar.take(nil, nil).Writes; len(got) != 2 || got[0].Count != 3 {
		t.Errorf("got %+v, want two items of three writes", got)
	}
}
