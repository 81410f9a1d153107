// Package agent is the process that the coordinator starts on each host. It starts workers, relays their messages,
// and does what needs root. It never touches the mount, so it answers while that hangs.
package agent

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/host/account"
	"locktrial/internal/host/activity"
	"locktrial/internal/host/firewall"
	"locktrial/internal/host/tracing"
	"locktrial/internal/host/worker"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

// idleTimeout is how long an agent outlives the coordinator's last message. Its input may never
// end: killing kubectl exec closes nothing.
const idleTimeout = 60 * time.Second

type agent struct {
	link     *protocol.Link
	timeout  atomic.Int64
	trace    atomic.Pointer[tracing.Session]
	watch    atomic.Pointer[activity.Session]
	firewall firewall.Firewall

	mu       sync.Mutex
	identity *account.Identity
	workers  map[protocol.Channel]*child
}

// run is the main function of an agent.
func run() error {
	// The login directory may be on the mount.
	if err := os.Chdir("/"); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGHUP, unix.SIGINT)
	// SIGPIPE may only mean that a worker has exited. The loss of the coordinator shows as EOF on stdin.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	if err := protocol.Greet(os.Stdout); err != nil {
		return err
	}
	a := &agent{link: protocol.NewLink(os.Stdin, os.Stdout), workers: map[protocol.Channel]*child{}}
	a.timeout.Store(int64(idleTimeout))
	silence := time.NewTimer(idleTimeout)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		a.serve(silence)
	}()
	select {
	case <-ended:
	case <-silence.C:
	case received := <-signals:
		// Tell the coordinator before the workers' locks are freed, or it would take a shutdown for a crash.
		go a.link.Send(protocol.Encode(protocol.AgentChannel, protocol.Notice, "its agent was "+received.String()))
		time.Sleep(time.Second)
	}
	err := a.firewall.Close()
	a.stopWorkers(protocol.AgentChannel, time.Second)
	return err
}

func (a *agent) serve(silence *time.Timer) {
	for {
		frame, err := a.link.Receive()
		if err != nil {
			return
		}
		silence.Reset(time.Duration(a.timeout.Load()))
		if frame.Channel == protocol.AgentChannel {
			go a.answer(frame)
		} else if to := a.worker(frame.Channel); to != nil {
			to.link.Send(frame)
		}
	}
}

func (a *agent) answer(frame protocol.Frame) {
	var reply protocol.AgentReply
	request, err := protocol.Decode[protocol.AgentRequest](frame)
	if err == nil {
		err = a.do(request, &reply)
	}
	if err != nil {
		reply = protocol.AgentReply{Error: err.Error(), Hint: ui.Hint(err)}
	}
	a.link.Send(protocol.Encode(protocol.AgentChannel, frame.Serial, reply))
}

func (a *agent) do(request protocol.AgentRequest, reply *protocol.AgentReply) (err error) {
	switch request.Op {
	case protocol.Ping:
		a.timeout.Store(int64(max(request.Timeout, idleTimeout)))
		reply.Now, reply.Uptime = time.Now(), proc.Clock(unix.CLOCK_BOOTTIME)
	case protocol.SetUser:
		reply.Host, err = new(proc.MachineFacts()), a.setUser(request.User)
	case protocol.Spawn:
		reply.PID, err = a.spawn(request.Worker)
	case protocol.Signal:
		err = a.signal(request.Worker, request.Signal)
	case protocol.StopWorkers:
		reply.Stuck = a.stopWorkers(request.Worker, request.Timeout)
	case protocol.DescribeMount, protocol.StartTrace, protocol.StartWatch, protocol.PlanCut, protocol.ListConnections, protocol.CountLocks:
		err = a.onMount(request, reply)
	case protocol.AttributeRPCs, protocol.RecentRPCs, protocol.EndTrace:
		err = a.onTrace(request, reply)
	case protocol.ReportActivity:
		reply.Activity, err = a.reportActivity()
	case protocol.MakeCut:
		reply.Cut.Dropped, err = a.firewall.Cut(request.Cut)
	case protocol.HealCut:
		err = a.firewall.Heal(request.Cut.Name)
	case protocol.ListCuts:
		reply.Names, err = firewall.Tables()
	default:
		err = fmt.Errorf("unknown request %q", request.Op)
	}
	return err
}

// setUser sets the account that workers run as.
func (a *agent) setUser(user string) error {
	identity, err := account.Find(user)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.identity = identity
	return err
}

func (a *agent) onMount(request protocol.AgentRequest, reply *protocol.AgentReply) error {
	mounts, err := proc.Mounts()
	if err != nil {
		return err
	}
	switch mount := proc.MountByID(mounts, request.MountID); {
	case mount == nil:
		err = errors.New("the directory's mount is not in /proc/self/mountinfo")
	case request.Op == protocol.DescribeMount:
		reply.Host = describe(mount)
	case request.Op == protocol.PlanCut:
		reply.Cut, err = firewall.Plan(request.Cut, mount, mounts, request.Paths, a.watches)
	case request.Op == protocol.StartWatch:
		reply.Place, err = proc.PlaceOf(mount, request.Store.Path), a.startWatch(mount, request.Store)
	case request.Op == protocol.CountLocks:
		if sent, counted := proc.LockRequests(mount); counted {
			reply.Locks = &sent
		}
	case request.Op == protocol.ListConnections:
		reply.Connections, err = firewall.Connections(mount)
	default:
		reply.Trace, err = a.startTrace(request.Trace, mount)
	}
	return err
}

// Role returns the main function of an agent or a worker, if the process's arguments start one.
// Whatever binary connects to hosts must call it first, since agents and workers are copies of it.
func Role(args []string) (main func() error, found bool) {
	switch {
	case len(args) > 1 && args[1] == protocol.AgentCommand:
		return run, true
	case len(args) > 1 && args[1] == worker.Command:
		return func() error { return worker.Main(args[2:]) }, true
	}
	return nil, false
}
