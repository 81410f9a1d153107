// Package remote is the coordinator's view of a host: its agent, a pool of workers, and whether it
// and its mount still answer. Every wait here has a deadline.
package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"locktrial/internal/agent"
	"locktrial/internal/call"
	"locktrial/internal/plain"
	"locktrial/internal/target"
	"locktrial/internal/transport"
	"locktrial/results"
)

// Host is a target whose agent is running.
type Host struct {
	*connection
	Target target.Target

	reach   transport.Reach
	facts   results.Host
	place   call.Place
	janitor *Worker // stays in the target's directory, and is not traced
	// trouble ends when the host is lost or its mount hangs.
	trouble context.Context
	hung    context.CancelCauseFunc

	canary canary
	source results.TraceSource

	poolMu    sync.Mutex
	directory string
	idle      []*Worker
}

// Connect starts an agent on the target's host, whose workers will run as user unless that is empty.
func Connect(ctx context.Context, reach transport.Reach, to target.Target, user string) (*Host, error) {
	conn, err := reach.Dial(ctx, to, agent.Command)
	if err != nil {
		return nil, err
	}
	h := &Host{connection: newConnection(to.Name, conn, reach.Timeout), Target: to, reach: reach}
	h.trouble, h.hung = context.WithCancelCause(h.life)
	if user == "" && reach.Sudo {
		user = agent.LoginUser
	}
	reply, err := h.Ask(ctx, agent.Request{Op: agent.Become, User: user})
	if err != nil {
		h.Close()
		return nil, err
	}
	h.facts = *reply.Host
	h.facts.Name, h.facts.Path, h.facts.Options = to.Name, to.Path, []string{}
	return h, nil
}

// ConnectAll connects to every target, or to none.
func ConnectAll(ctx context.Context, reach transport.Reach, targets []target.Target, user string) ([]*Host, error) {
	hosts := make([]*Host, len(targets))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8) // sshd drops logins beyond ten at once
	for i, to := range targets {
		group.Go(func() (err error) {
			hosts[i], err = Connect(ctx, reach, to, user)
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
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Enter looks at the target's directory, and completes the host's facts.
func (h *Host) Enter(ctx context.Context) (err error) {
	if h.janitor, err = h.spawn(ctx); err != nil {
		return err
	}
	entered, err := h.Do(ctx, call.Request{Op: call.Chain, Batch: []call.Request{{Op: call.Enter, Path: h.Target.Path}, {Op: call.Survey}}})
	if err != nil {
		return err
	}
	h.place = *entered.Batch[1].Place
	reply, err := h.Ask(ctx, agent.Request{Op: agent.Describe, MountID: h.place.MountID})
	if err != nil {
		return err
	}
	h.facts = *reply.Host
	h.facts.Name, h.facts.Path, h.facts.Node = h.Target.Name, h.Target.Path, h.Target.Node
	h.facts.UID, h.facts.GID = h.place.UID, h.place.GID
	h.facts.ClockSkew, err = h.clockSkew(ctx)
	return err
}

// clockSkew trusts the quickest of a few round trips.
func (h *Host) clockSkew(ctx context.Context) (skew time.Duration, err error) {
	quickest := time.Duration(1 << 62)
	for range 3 {
		sent := time.Now()
		reply, err := h.Ask(ctx, agent.Request{Op: agent.Ping})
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

// Place describes the target's directory.
func (h *Host) Place() call.Place { return h.place }

// Trouble ends, with the cause, when the host is lost or its mount hangs.
func (h *Host) Trouble() context.Context { return h.trouble }

// Do makes a call in the target's directory, outside any probe. A failed call, or the first in a
// batch, gives its errno as the error. A call that does not return marks the mount as hung.
func (h *Host) Do(ctx context.Context, request call.Request) (call.Reply, error) {
	if h.janitor == nil {
		return call.Reply{}, errors.New("the directory has not been entered")
	}
	request.Aside = true // one call that hangs must not hold up the clean-up
	return h.await(ctx, h.janitor, request)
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
			h.hung(fmt.Errorf("host %s was lost: no answer for %s", h.name, plain.Duration(h.Silence())))
		}
		h.hung(fmt.Errorf("host %s: %s has not answered for %s: the mount hangs", h.name, h.Target.Path, plain.Duration(h.timeout)))
		return call.Reply{}, context.Cause(h.trouble)
	}
}

// Revisit connects to the host afresh, and returns its boot id and how long it has been up.
func (h *Host) Revisit(ctx context.Context) (bootID string, uptime time.Duration, err error) {
	again, err := Connect(ctx, h.reach, h.Target, "")
	if err != nil {
		return "", 0, err
	}
	defer again.Close()
	reply, err := again.Ask(ctx, agent.Request{Op: agent.Ping})
	return again.facts.BootID, reply.Uptime, err
}

// Retired reports whether the connection was closed on purpose.
func (h *Host) Retired() bool { return errors.Is(context.Cause(h.life), errClosed) }
