package agent

import (
	"errors"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/tracing"
	"locktrial/results"
)

func (a *agent) startTrace(mode tracing.Mode, mount *mountinfo.Info) (*results.Trace, error) {
	session, err := tracing.Start(mode, mount)
	if err != nil {
		return nil, err
	}
	a.trace.Store(session)
	return new(session.Total()), nil
}

func (a *agent) onTrace(request Request, reply *Reply) error {
	session := a.trace.Load()
	if session == nil {
		return errors.New("no trace was started")
	}
	switch request.Op {
	case Attribute:
		var requests []tracing.Request
		requests, reply.Whole = session.Requests()
		session.KeepRequests(false)
		reply.Caused = attribute(requests, request.Spans)
	case Window:
		reply.Sent, reply.Whole = session.Window(), session.SumsAreWhole()
	default:
		// Exiting detaches it.
		reply.Trace = new(session.Total())
	}
	return nil
}

// attribute returns, for each span, the requests that its worker submitted in it. A blocked call may
// poll for ever, so only the last few are kept.
func attribute(requests []tracing.Request, spans []Span) [][]results.RPC {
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
