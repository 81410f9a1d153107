package worker

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/histogram"
)

// operation is what a timing loop repeats. Neither method allocates.
type operation interface {
	// prepare does what must not be timed, and reports whether there was anything.
	prepare() (bool, error)
	run() error
}

func (w *Worker) measure(loop call.Loop) (*call.Measurement, error) {
	// One thread makes every call, as in the programs that the patterns stand for.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if loop.Locks != nil {
		walker := w.newWalker(*loop.Locks)
		measured, err := w.repeat(walker, loop.Length, max(loop.Locks.Handoffs, 1))
		return measured, errors.Join(err, walker.letGo())
	}
	writer, err := w.newWriter(*loop.Writes)
	if err != nil {
		return nil, err
	}
	measured, err := w.repeat(writer, loop.Length, 1)
	measured.SyncLatency = writer.syncs.Latency()
	return measured, err
}

// repeat times an operation that stands for some number of equal ones.
func (w *Worker) repeat(op operation, length call.Length, standsFor int) (*call.Measurement, error) {
	record := newRecorder(length.Least)
	start, cpuBefore := time.Now(), readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	var now time.Duration
	finish := func() *call.Measurement {
		spent := readClock(unix.CLOCK_THREAD_CPUTIME_ID) - cpuBefore
		measured := record.finish(now)
		measured.CPUPerOp = spent / time.Duration(max(measured.Latency.Samples, 1)*int64(standsFor))
		return measured
	}
	for count := int64(0); now < length.Least || now < length.Most && count < length.Samples; count++ {
		prepared, err := op.prepare()
		began := now
		if prepared {
			began = time.Since(start)
		}
		if err == nil {
			err = op.run()
		}
		now = time.Since(start)
		if err != nil || w.halted.Load() {
			return finish(), err
		}
		record.add(now, (now-began)/time.Duration(standsFor))
		w.done.Store(count + 1)
	}
	return finish(), nil
}

type writer struct {
	call.WritePattern
	fd     int
	aio    *aioContext
	block  []byte
	offset int64
	noise  *rand.PCG
	syncs  *histogram.Histogram
}

func (w *Worker) newWriter(pattern call.WritePattern) (op *writer, err error) {
	op = &writer{
		WritePattern: pattern, fd: w.fd(pattern.File), block: aligned((pattern.Size + 7) / 8 * 8),
		noise: rand.NewPCG(rand.Uint64(), rand.Uint64()), syncs: histogram.New(),
	}
	if pattern.AIO {
		op.aio, err = w.aioContext()
	}
	return op, err
}

// prepare makes each block new, so that the storage can neither compress nor deduplicate it.
func (op *writer) prepare() (bool, error) {
	for i := 0; i < len(op.block); i += 8 {
		binary.LittleEndian.PutUint64(op.block[i:], op.noise.Uint64())
	}
	if op.offset+int64(op.Size) <= op.Span {
		return true, nil
	}
	op.offset = 0
	if !op.Grow {
		return true, nil
	}
	return true, uninterrupted(func() error { return unix.Ftruncate(op.fd, 0) })
}

func (op *writer) run() (err error) {
	if op.aio != nil {
		err = op.aio.writeAt(op.fd, op.block[:op.Size], op.offset)
	} else {
		err = writeAt(op.fd, op.block[:op.Size], op.offset)
	}
	op.offset += int64(op.Size)
	if err != nil || op.Sync == "" {
		return err
	}
	began := time.Now()
	err = syncFile(op.fd, op.Sync)
	op.syncs.Record(time.Since(began))
	return err
}

type walker struct {
	stations []station
	at       int
}

type station struct {
	fd           int
	take, giveUp call.Lock
}

func (w *Worker) newWalker(pattern call.LockPattern) *walker {
	op := new(walker)
	for _, s := range pattern.Stations {
		op.stations = append(op.stations, station{
			fd:     w.fd(s.File),
			take:   call.Lock{API: pattern.API, Action: call.Wait, Type: call.Exclusive, Range: s.Range},
			giveUp: call.Lock{API: pattern.API, Action: call.Unlock, Range: s.Range},
		})
	}
	return op
}

func (*walker) prepare() (bool, error) { return false, nil }

func (op *walker) run() error {
	last := &op.stations[op.at]
	next := (op.at + 1) % len(op.stations)
	if err := op.stations[next].call(&op.stations[next].take); err != nil {
		return err
	}
	op.at = next
	return last.call(&last.giveUp)
}

// letGo frees the station that the walk ended on, for which a peer may be waiting.
func (op *walker) letGo() error {
	if len(op.stations) == 1 {
		return nil
	}
	return op.stations[op.at].call(&op.stations[op.at].giveUp)
}

// call leaves out lockf's seek: benchmarks lock whole files with it, from offset 0.
func (s *station) call(l *call.Lock) error {
	if l.API == call.Lockf {
		return lockf(s.fd, l.Action, l.Len)
	}
	_, err := lock(s.fd, *l)
	return err
}
