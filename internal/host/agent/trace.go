package agent

import (
	"errors"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/host/tracing"
	"locktrial/internal/protocol"
	"locktrial/results"
)

func (a *agent) startTrace(mode protocol.TraceMode, mount *mountinfo.Info) (*results.Trace, error) {
	session, err := tracing.Start(mode, mount)
	if err != nil {
		return nil, err
	}
	a.trace.Store(session)
	return new(session.Total()), nil
}

func (a *agent) onTrace(request protocol.AgentRequest, reply *protocol.AgentReply) error {
	session := a.trace.Load()
	if session == nil {
		return errors.New("no trace was started")
	}
	switch request.Op {
	case protocol.AttributeRPCs:
		var requests []tracing.Request
		requests, reply.Whole = session.Requests()
		session.KeepRequests(false)
		reply.Caused = attribute(requests, request.Spans)
	case protocol.RecentRPCs:
		reply.Sent, reply.Whole = session.Window(), session.SumsAreWhole()
	default:
		// The programs stay attached until the agent exits.
		reply.Trace = new(session.Total())
	}
	return nil
}

// attribute returns, for each span, the requests that its worker submitted in it. A blocked call may
// poll for ever, so only the last few are kept.
func attribute(requests []tracing.Request, spans []protocol.Span) [][]results.RPC {
	const most = 12
	byWorker := map[int][]tracing.Request{}
	for _, request := range requests {
		byWorker[request.PID] = append(byWorker[request.PID], request)
	}
	caused := make([][]results.RPC, len(spans))
	for i, span := range spans {
		for _, request := range byWorker[span.PID] {
			if span.From <= request.Start && request.Start <= span.To {
				caused[i] = append(caused[i], request.RPC)
			}
		}
		caused[i] = caused[i][max(0, len(caused[i])-most):]
	}
	return caused
}
