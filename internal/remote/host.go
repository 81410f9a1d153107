// Package remote is the coordinator's view of a host: its agent, a pool of workers, and whether it
// and its mount still answer. Every wait here has a deadline.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Host is a target whose agent is running.
type Host struct {
	*connection
	Target target.Target
	// User is the account that --user named, if any.
	User string

	dialer    transport.Dialer
	facts     results.Host
	dir       call.DirInfo
	dirWorker *Worker // stays in the target's directory, and is not traced
	// health ends when the host is lost or its mount hangs.
	health context.Context
	hung   context.CancelCauseFunc
	// usable ends with health, and also at a scene.SetUpError.
	usable   context.Context
	unusable context.CancelCauseFunc

	canary  canary
	slowest slowest
	source  results.TraceSource

	poolMu    sync.Mutex
	directory string
	note      string
	idle      []*Worker
}

// Connect starts an agent on the target's host, whose workers will run as user unless that is empty.
func Connect(ctx context.Context, dialer transport.Dialer, to target.Target, user string) (*Host, error) {
	conn, err := dialer.Dial(ctx, to, protocol.AgentCommand)
	if err != nil {
		return nil, err
	}
	h := &Host{connection: newConnection(to.Name, conn, dialer.Timeout), Target: to, User: user, dialer: dialer}
	h.health, h.hung = context.WithCancelCause(h.life)
	h.usable, h.unusable = context.WithCancelCause(h.health)
	if user == "" && dialer.Sudo {
		user = protocol.LoginUser
	}
	reply, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.SetUser, User: user})
	if err != nil {
		h.Close()
		return nil, err
	}
	h.facts = *reply.Host
	h.facts.Name, h.facts.Path, h.facts.Options = to.Name, to.Path, []string{}
	return h, nil
}

// ConnectAll connects to every target, or to none.
func ConnectAll(ctx context.Context, dialer transport.Dialer, targets []target.Target, user string) ([]*Host, error) {
	hosts := make([]*Host, len(targets))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8) // sshd drops logins beyond ten at once
	for i, to := range targets {
		group.Go(func() (err error) {
			hosts[i], err = Connect(ctx, dialer, to, user)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		CloseAll(hosts)
		return nil, err
	}
	return hosts, nil
}

// CloseAll closes the hosts that are not nil.
func CloseAll(hosts []*Host) {
	var closing sync.WaitGroup
	for _, h := range hosts {
		if h != nil {
			closing.Go(h.Close)
		}
	}
	closing.Wait()
}

// Each does something on all hosts at once, and returns the error of the first host that had one.
func Each(hosts []*Host, do func(*Host) error) error {
	errs := make([]error, len(hosts))
	var running sync.WaitGroup
	for i, h := range hosts {
		running.Go(func() { errs[i] = do(h) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

// Enter looks at the target's directory, and completes the host's facts.
func (h *Host) Enter(ctx context.Context) (err error) {
	if h.dirWorker, err = h.spawn(ctx); err != nil {
		return err
	}
	entered, err := h.Do(ctx, call.Request{Op: call.Chain, Batch: []call.Request{{Op: call.Enter, Path: h.Target.Path}, {Op: call.DescribeDir}}})
	if err != nil {
		return err
	}
	h.dir = *entered.Batch[1].Dir
	reply, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.DescribeMount, MountID: h.dir.MountID})
	if err != nil {
		return err
	}
	h.facts = *reply.Host
	h.facts.Name, h.facts.Path, h.facts.Node = h.Target.Name, h.Target.Path, h.Target.Node
	h.facts.UID, h.facts.GID = h.dir.UID, h.dir.GID
	h.facts.ClockSkew, err = h.clockSkew(ctx)
	return err
}

// clockSkew uses the quickest of three round trips, which has the smallest error.
func (h *Host) clockSkew(ctx context.Context) (skew time.Duration, err error) {
	quickest := time.Duration(1 << 62)
	for range 3 {
		sent := time.Now()
		reply, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.Ping})
		if err != nil {
			return 0, err
		}
		if trip := time.Since(sent); trip < quickest {
			quickest, skew = trip, reply.Now.Sub(sent.Add(trip/2))
		}
	}
	return skew, nil
}

// Facts returns what the run records about the host.
func (h *Host) Facts() results.Host { return h.facts }

// Dir describes the target's directory.
func (h *Host) Dir() call.DirInfo { return h.dir }

// Health ends, with the cause, when the host is lost or its mount hangs.
func (h *Host) Health() context.Context { return h.health }

// Usable ends with Health, and also when the run can no longer use its directory on this host.
func (h *Host) Usable() context.Context { return h.usable }

// Do makes a call in the target's directory, outside any probe. A failed call, or the first in a
// batch, gives its errno as the error. A call that does not return marks the mount as hung.
func (h *Host) Do(ctx context.Context, request call.Request) (call.Reply, error) {
	if h.dirWorker == nil {
		return call.Reply{}, errors.New("the directory has not been entered")
	}
	request.Concurrent = true // one call that hangs must not hold up the clean-up
	return h.await(ctx, h.dirWorker, request)
}

func (h *Host) await(ctx context.Context, worker *Worker, request call.Request) (call.Reply, error) {
	select {
	case outcome := <-worker.Start(request):
		for _, reply := range append(outcome.Batch, outcome.Reply) {
			if reply.Errno != 0 {
				return outcome.Reply, reply.Errno
			}
		}
		return outcome.Reply, outcome.Err
	case <-ctx.Done():
		return call.Reply{}, context.Cause(ctx)
	case <-time.After(h.timeout):
		if h.Silence() > h.timeout/2 {
			h.hung(fmt.Errorf("host %s was lost: no answer for %s", h.name, ui.Duration(h.Silence())))
		}
		h.hung(fmt.Errorf("host %s: %s has not answered for %s: the mount hangs", h.name, h.Target.Path, ui.Duration(h.timeout)))
		return call.Reply{}, context.Cause(h.health)
	}
}

// Reconnect connects to the host afresh, and returns its boot id and how long it has been up.
func (h *Host) Reconnect(ctx context.Context) (bootID string, uptime time.Duration, err error) {
	again, err := Connect(ctx, h.dialer, h.Target, "")
	if err != nil {
		return "", 0, err
	}
	defer again.Close()
	reply, err := again.Ask(ctx, protocol.AgentRequest{Op: protocol.Ping})
	return again.facts.BootID, reply.Uptime, err
}

// Closed reports whether the connection was closed on purpose.
func (h *Host) Closed() bool { return errors.Is(context.Cause(h.life), errClosed) }
