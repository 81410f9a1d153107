package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

// firewallFault is a fault that firewall rules on the holder make.
type firewallFault struct {
	// verb follows "refusing to". warning has a %s for the holder, and one for its servers.
	verb, warning string
	lossPercent   int
}

// plan has the holder's agent plan the rules that drop its traffic with its file server.
func (f firewallFault) plan(ctx context.Context, site Site) (Injector, error) {
	request := protocol.AgentRequest{Op: protocol.PlanCut, MountID: site.Holder.Dir().MountID, Cut: protocol.Cut{Name: protocol.TableName(site.RunID, site.Deadline)}}
	request.Cut.LossPercent = f.lossPercent
	if !hostinfo.DifferentKernels(site.Holder.Facts(), site.Coordinator) {
		request.Paths = site.LocalFiles
	}
	planned, err := site.Holder.Ask(ctx, request)
	if err != nil {
		return Injector{}, fmt.Errorf("refusing to %s: %w", f.verb, err)
	}
	injector := firewallCut(site.Holder, planned.Cut)
	var servers []string
	for _, server := range planned.Cut.Servers {
		servers = append(servers, server.String())
	}
	injector.Warning = fmt.Sprintf(f.warning, site.Holder.Facts().Name, ui.List(servers)) + "\n  " + strings.Join(planned.Cut.Mounts, "\n  ")
	injector.Rules = "The rules, renewed while the cut lasts:\n" + planned.Cut.Rules()
	return injector, nil
}

// firewallCut renews the cut from the coordinator, not from the agent, so that the cut ends by itself
// if it ever takes the control channel with it.
func firewallCut(holder Host, cut protocol.Cut) Injector {
	var renewing sync.WaitGroup
	var healed chan struct{}
	var dropped atomic.Int64
	ask := func(ctx context.Context, op protocol.AgentOp) error {
		reply, err := askUnlessLost(ctx, holder, protocol.AgentRequest{Op: op, Cut: cut})
		dropped.Add(reply.Cut.Dropped)
		return err
	}
	// An SMB client looks its server's name up again at each reconnect, and a server can refer it to another.
	var reached atomic.Bool
	lookForBypass := func(ctx context.Context) {
		request := protocol.AgentRequest{Op: protocol.ListConnections, MountID: holder.Dir().MountID}
		reply, _ := askUnlessLost(ctx, holder, request) // a host that is lost has no connections
		for _, open := range reply.Connections.Open {
			if reply.Connections.ToServers && !slices.Contains(cut.Servers, open.Server.Addr()) {
				reached.Store(true)
			}
		}
	}
	return Injector{
		Method: byFirewall, Dropped: dropped.Load,
		bypass: func() string {
			if !reached.Load() {
				return ""
			}
			return holder.Facts().Name + " reached its server at an address that was not cut"
		},
		Make: func(ctx context.Context) error {
			healed = make(chan struct{})
			renewing.Go(func() {
				for {
					select {
					case <-healed:
						return
					case <-time.After(protocol.CutLifetime / 4):
						_ = ask(ctx, protocol.MakeCut) // if the cut lapses, the holder's writes show it
						lookForBypass(ctx)
					}
				}
			})
			return ask(ctx, protocol.MakeCut)
		},
		Undo: func(ctx context.Context) error {
			close(healed)
			renewing.Wait()
			lookForBypass(ctx)
			// A reboot has removed the rules of a host that is lost. If it still runs, they lapse by themselves.
			if err := ask(ctx, protocol.HealCut); !Lost(holder, missedRenewal) {
				return err
			}
			return nil
		},
	}
}

// missedRenewal is the silence after which the holder of a cut counts as lost.
const missedRenewal = protocol.CutLifetime / 4

// askUnlessLost waits for the answer even after Ctrl-C, or a renewal could arrive after the heal. It gives up on a host
// that has fallen silent, as one does that is fenced.
func askUnlessLost(ctx context.Context, holder Host, request protocol.AgentRequest) (protocol.AgentReply, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	go func() {
		for ctx.Err() == nil && !Lost(holder, missedRenewal) {
			time.Sleep(100 * time.Millisecond)
		}
		cancel()
	}()
	return holder.Ask(ctx, request)
}
