// Package agent is locktrial's presence on one host. It starts workers and relays their messages,
// and does what needs privilege. It never touches the mount, so it answers even when that hangs.
package agent

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/internal/advice"
	"locktrial/internal/frugal"
	"locktrial/internal/hostfacts"
	"locktrial/internal/partition"
	"locktrial/internal/tracing"
	"locktrial/internal/transport"
	"locktrial/internal/wire"
	"locktrial/internal/worker"
)

// Command is the hidden subcommand that starts an agent.
const Command = "agent"

// DefaultPatience is how long an agent outlives the coordinator's last message. Its input may never
// end: killing kubectl exec closes nothing.
const DefaultPatience = 60 * time.Second

type agent struct {
	link     *wire.Link
	patience atomic.Int64
	trace    atomic.Pointer[tracing.Session]
	firewall partition.Firewall

	mu       sync.Mutex
	identity *worker.Identity
	workers  map[wire.Channel]*child
}

// run is an agent process.
func run() error {
	// The login directory may be on the mount.
	if err := os.Chdir("/"); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGHUP, unix.SIGINT)
	// A broken pipe may be just a worker that has gone. The coordinator's end shows on the input.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	if err := transport.Greet(os.Stdout); err != nil {
		return err
	}
	link, err := cheapLink()
	if err != nil {
		return err
	}
	a := &agent{link: link, workers: map[wire.Channel]*child{}}
	a.patience.Store(int64(DefaultPatience))
	silence := time.NewTimer(DefaultPatience)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		a.serve(silence)
	}()
	select {
	case <-ended:
	case <-silence.C:
	case received := <-signals:
		// The coordinator must hear of this before any lock is freed, or a shutdown would pass for a crash.
		go a.link.Send(wire.Encode(wire.Agent, wire.Notice, "its agent was "+received.String()))
		time.Sleep(time.Second)
	}
	err = a.firewall.Close()
	a.dismiss(wire.Agent, time.Second)
	return err
}

// cheapLink sets the process up to relay with few thread switches, which cost more than the calls
// themselves on a small virtual machine: one thread polls the coordinator and all the workers.
func cheapLink() (*wire.Link, error) {
	frugal.SlackenTimers(10 * time.Millisecond)
	runtime.GOMAXPROCS(1)
	if err := errors.Join(unix.SetNonblock(0, true), unix.SetNonblock(1, true)); err != nil {
		return nil, err
	}
	return wire.NewLink(frugal.NewStream(os.NewFile(0, "stdin")), frugal.NewStream(os.NewFile(1, "stdout"))), nil
}

func (a *agent) serve(silence *time.Timer) {
	for {
		frame, err := a.link.Receive()
		if err != nil {
			return
		}
		silence.Reset(time.Duration(a.patience.Load()))
		if frame.Channel == wire.Agent {
			go a.answer(frame)
		} else if to := a.worker(frame.Channel); to != nil {
			to.link.Send(frame)
		}
	}
}

func (a *agent) answer(frame wire.Frame) {
	var reply Reply
	request, err := wire.Decode[Request](frame)
	if err == nil {
		err = a.do(request, &reply)
	}
	if err != nil {
		reply = Reply{Error: err.Error(), Hint: advice.Hint(err)}
	}
	a.link.Send(wire.Encode(wire.Agent, frame.Serial, reply))
}

func (a *agent) do(request Request, reply *Reply) (err error) {
	switch request.Op {
	case Ping:
		a.patience.Store(int64(max(request.Patience, DefaultPatience)))
		reply.Now, reply.Uptime = time.Now(), hostfacts.Uptime()
	case Become:
		reply.Host, err = new(hostfacts.Machine()), a.become(request.User)
	case Spawn:
		reply.PID, err = a.spawn(request.Worker)
	case Signal:
		err = a.signal(request.Worker, request.Signal)
	case Dismiss:
		reply.Stuck = a.dismiss(request.Worker, request.Patience)
	case Describe, StartTrace, Survey:
		err = a.onMount(request, reply)
	case Attribute, Window, EndTrace:
		err = a.onTrace(request, reply)
	case Sever:
		err = a.firewall.Sever(request.Cut)
	case Heal:
		err = a.firewall.Heal(request.Cut.Name)
	case Tables:
		reply.Names, err = partition.Tables()
	default:
		err = fmt.Errorf("unknown request %q", request.Op)
	}
	return err
}

func (a *agent) onMount(request Request, reply *Reply) error {
	mounts, err := hostfacts.Mounts()
	if err != nil {
		return err
	}
	var mount *mountinfo.Info
	for _, candidate := range mounts {
		if candidate.ID == request.MountID {
			mount = candidate
		}
	}
	switch {
	case mount == nil:
		err = errors.New("the directory's mount is not in /proc/self/mountinfo")
	case request.Op == Describe:
		reply.Host = new(hostfacts.OnMount(mount))
	case request.Op == Survey:
		reply.Cut, err = partition.Survey(request.Cut.Name, mount, mounts, request.Paths)
	default:
		reply.Trace, err = a.startTrace(request.Trace, mount)
	}
	return err
}
