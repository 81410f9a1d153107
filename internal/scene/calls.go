package scene

import (
	"slices"
	"strings"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

const (
	// mostCalls bounds the record of a scene, and mostKeptCalls what the run file takes of it.
	mostCalls, mostKeptCalls = 20_000, 400
	// longestPoll is the most calls that one try of a poll makes.
	longestPoll = 4
	// shortestPause is longer than a round trip, so that only the waits of the script count.
	shortestPause = 400 * time.Millisecond
)

// madeCall is a call in a scene's record. Unlike the transcript, the record has every call, with all its arguments.
type madeCall struct {
	results.Call
	// file is the name under which its descriptor was opened, or else its path.
	file string
	at   time.Time
}

type callRecord struct {
	calls []*madeCall
	// names has the file behind each process's descriptors.
	names map[[2]int]string
	// since is where the transcript was last cleared.
	since int
	ended time.Time
}

// note adds a call that has ended, or with the result "waiting" one that has begun. It returns nil in a scene whose calls
// race or outlast a fault, since no list of calls repeats those.
func (s *Scene) note(p *Process, request call.Request, result string, took time.Duration) *madeCall {
	if s.DuringFault || s.Race != (RaceTime{}) || s.Length != (call.Length{}) {
		return nil
	}
	made := &madeCall{at: time.Now(), Call: CallOf(request)}
	made.Host, made.Process, made.Result = p.Host, p.number, result
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.made.add(made, took)
}

// CallOf returns a request as the run file has it.
func CallOf(request call.Request) results.Call {
	made := results.Call{
		Name: string(request.Op), File: int(request.File), Source: int(request.Source), Path: request.Path, To: request.To,
		Mode: request.Mode, Offset: request.Offset, Size: request.Size, Data: request.Data,
	}
	switch lock := request.Lock; {
	case request.Op == call.Locking:
		made.Lock, made.Offset, made.Size = strings.TrimSpace(string(lock.API)+" "+string(lock.Action)+" "+string(lock.Type)), lock.Start, lock.Len
	case request.Op == call.Open:
		made.Flags = request.Flags.String()
	case request.Fresh && request.Op == call.Stat:
		made.Flags = "AT_STATX_FORCE_SYNC"
	case request.Fresh:
		made.Flags = "MS_SYNC"
	}
	return made
}

func (r *callRecord) add(made *madeCall, took time.Duration) *madeCall {
	if len(r.calls) >= mostCalls {
		return nil
	}
	if r.names == nil {
		r.names, r.ended = map[[2]int]string{}, made.at
	}
	descriptor := [2]int{made.Process, made.File}
	if made.Name == string(call.Open) {
		r.names[descriptor] = made.Path
	} else if made.Name == string(call.Dup) {
		r.names[descriptor] = r.names[[2]int{made.Process, made.Source}]
	}
	if made.file = made.Path; made.file == "" {
		made.file = r.names[descriptor]
	}
	if pause := made.at.Sub(r.ended) - took; pause >= shortestPause {
		made.Pause = pause.Round(100 * time.Millisecond)
	}
	r.calls, r.ended = append(r.calls, made), made.at
	return made
}

// upTo returns the calls that led to the one that went wrong, or nil if they are too many to be of use.
func (r *callRecord) upTo(wrong *madeCall) (calls []results.Call) {
	end := slices.Index(r.calls, wrong) + 1
	since := min(r.since, max(end-1, 0))
	// Of what came before the transcript was cleared, only the calls on the files that it is about matter.
	about := map[string]bool{}
	for _, made := range r.calls[since:end] {
		about[made.file] = true
	}
	var kept []*madeCall
	for i, made := range r.calls[:end] {
		if i >= since || about[made.file] {
			kept = withoutRepeat(append(kept, made))
		}
	}
	if len(kept) > mostKeptCalls {
		return nil
	}
	for _, made := range kept {
		calls = append(calls, made.Call)
	}
	return calls
}

// withoutRepeat folds the last try of a poll into the one before, if the same calls failed in the same way.
func withoutRepeat(calls []*madeCall) []*madeCall {
	for length := 1; length <= min(longestPoll, len(calls)/2); length++ {
		earlier, later := calls[len(calls)-2*length:len(calls)-length], calls[len(calls)-length:]
		same := slices.EqualFunc(earlier, later, func(a, b *madeCall) bool {
			return a.Process == b.Process && a.Name == b.Name && a.File == b.File && a.Path == b.Path && a.Lock == b.Lock &&
				a.Offset == b.Offset && a.Size == b.Size && a.Result == b.Result
		})
		// A call that succeeds twice may change something twice.
		if same && later[length-1].Result != "ok" {
			for i, again := range later {
				earlier[i].RepeatedFor, earlier[i].Data = again.at.Sub(earlier[i].at).Round(time.Millisecond), again.Data
			}
			return calls[:len(calls)-length]
		}
	}
	return calls
}
