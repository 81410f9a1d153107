package worker

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/base/histogram"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol/call"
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
		locks := w.newLockLoop(*loop.Locks)
		measured, err := w.repeat(locks, loop.Length, max(loop.Locks.Handoffs, 1))
		return measured, errors.Join(err, locks.release())
	}
	writer, err := w.newWriter(*loop.Writes)
	if err != nil {
		return nil, err
	}
	measured, err := w.repeat(writer, loop.Length, 1)
	measured.SyncLatency = writer.syncs.Latency()
	return measured, err
}

// repeat times op in a loop. One run of op counts as standsFor operations, which share its time.
func (w *Worker) repeat(op operation, length call.Length, standsFor int) (*call.Measurement, error) {
	record := newRecorder(length.Least)
	waitBefore := proc.ReadCPUWait()
	start, cpuBefore := time.Now(), proc.Clock(unix.CLOCK_THREAD_CPUTIME_ID)
	var now time.Duration
	finish := func() *call.Measurement {
		spent := proc.Clock(unix.CLOCK_THREAD_CPUTIME_ID) - cpuBefore
		waitShare := proc.ReadCPUWait().ShareSince(waitBefore, now)
		measured := record.finish(now)
		measured.CPUWaitShare = waitShare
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
	return true, retryEINTR(func() error { return unix.Ftruncate(op.fd, 0) })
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

type lockLoop struct {
	targets []lockTarget
	at      int
}

type lockTarget struct {
	fd           int
	lock, unlock call.Lock
}

func (w *Worker) newLockLoop(pattern call.LockPattern) *lockLoop {
	op := new(lockLoop)
	for _, s := range pattern.Targets {
		op.targets = append(op.targets, lockTarget{
			fd:     w.fd(s.File),
			lock:   call.Lock{API: pattern.API, Action: call.Wait, Type: call.Exclusive, Range: s.Range},
			unlock: call.Lock{API: pattern.API, Action: call.Unlock, Range: s.Range},
		})
	}
	return op
}

func (*lockLoop) prepare() (bool, error) { return false, nil }

func (op *lockLoop) run() error {
	last := &op.targets[op.at]
	next := (op.at + 1) % len(op.targets)
	if err := op.targets[next].call(&op.targets[next].lock); err != nil {
		return err
	}
	op.at = next
	return last.call(&last.unlock)
}

// release unlocks the target on which the loop ended, since another host may be waiting for it.
func (op *lockLoop) release() error {
	if len(op.targets) == 1 {
		return nil
	}
	return op.targets[op.at].call(&op.targets[op.at].unlock)
}

// call leaves out lockf's seek: benchmarks lock whole files with it, from offset 0.
func (s *lockTarget) call(l *call.Lock) error {
	if l.API == call.Lockf {
		return retryEINTR(func() error { return lockf(s.fd, l.Action, l.Len) })
	}
	_, err := lock(s.fd, *l)
	return err
}
