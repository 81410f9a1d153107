package remote

import (
	"context"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol"
	"locktrial/internal/scene"
	"locktrial/results"
)

// StartTrace traces the workers that start from now on.
func (h *Host) StartTrace(ctx context.Context, mode protocol.TraceMode) error {
	reply, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.StartTrace, MountID: h.dir.MountID, Trace: mode})
	if err == nil {
		h.source = reply.Trace.Source
	}
	return err
}

// AttributeRPCs fills in the RPCs of those steps that ran on this host. Tracing never changes a result,
// so steps that it cannot account for just stay as they are.
func (h *Host) AttributeRPCs(ctx context.Context, steps []*scene.Step) {
	if h.source != results.SourceEBPF {
		return
	}
	var ours []*scene.Step
	var spans []protocol.Span
	for _, step := range steps {
		if step.Host == h.name && step.Began != 0 {
			ours, spans = append(ours, step), append(spans, protocol.Span{PID: step.PID, From: step.Began, To: step.Began + step.Duration})
		}
	}
	reply, _ := h.Ask(ctx, protocol.AgentRequest{Op: protocol.AttributeRPCs, Spans: spans})
	for i, caused := range reply.Caused {
		ours[i].RPCs, ours[i].Traced = caused, reply.Whole
	}
}

// RPCs returns what the host has sent since it was last asked, and whether lock RPCs can show in
// it: mountstats does not count NFSv3's.
func (h *Host) RPCs(ctx context.Context) (sent []results.RPCStats, showsLocks bool) {
	reply, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.RecentRPCs})
	switch {
	case hostinfo.NFSv4(h.facts):
		showsLocks = h.source == results.SourceMountstats || reply.Whole
	case hostinfo.Served(h.facts):
		showsLocks = h.source == results.SourceEBPF && reply.Whole
	}
	return reply.Sent, showsLocks && err == nil
}

// EndTrace sums up the host's trace.
func (h *Host) EndTrace(ctx context.Context) results.Trace {
	trace := results.Trace{Source: results.SourceNone}
	if reply, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.EndTrace}); err != nil {
		trace.Reason = err.Error()
	} else {
		trace = *reply.Trace
	}
	trace.Host = h.name
	return trace
}

// LockRequests returns the kernel's count of the lock requests that it has sent for the mount, or nil if it keeps none.
func (h *Host) LockRequests(ctx context.Context) *int64 {
	reply, _ := h.Ask(ctx, protocol.AgentRequest{Op: protocol.CountLocks, MountID: h.dir.MountID})
	return reply.Locks
}
