package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"locktrial/internal/advice"
	"locktrial/internal/distinct"
	"locktrial/internal/plain"
	"locktrial/internal/target"
	"locktrial/internal/transport"
)

// Options say how to inspect.
type Options struct {
	Reach transport.Reach
	// Query opens each lock file for an F_GETLK.
	Query bool
	// Patience bounds a call on the mount.
	Patience time.Duration
	// QueryCommand is the same command with --query, to suggest.
	QueryCommand string
}

// Hosts are not seen at the same instant, so a lock that is passed between them can look like two
// holders, or like one that no host has. An alarm must therefore stand through further looks.
const (
	confirmations = 2
	betweenLooks  = 200 * time.Millisecond
)

// Inspect looks at one lock file or store from each target, and concludes. A host that fails is
// part of the report, so the only error is that of ctx.
func Inspect(ctx context.Context, targets []target.Target, options Options) (Report, error) {
	hosts := make([]*remote, len(targets))
	for i, to := range targets {
		hosts[i] = &remote{to: to}
	}
	defer inParallel(hosts, (*remote).hangUp)
	inParallel(hosts, func(host *remote) { host.dial(ctx, options.Reach) })

	var sights []Sight
	lookAtAll := func(query bool) Report {
		// What one host has locked, the others must look at too.
		asked := request{Names: lockedNames(sights), Query: query, Patience: options.Patience}
		inParallel(hosts, func(host *remote) { host.look(ctx, asked, options.Reach.Timeout) })
		sights = nil
		for _, host := range hosts {
			sights = append(sights, host.sight)
		}
		return conclude(sights, query, options.QueryCommand)
	}
	lookAtAll(false)
	report := lookAtAll(options.Query)
	for range confirmations {
		if report.Conclusion == TwoHolders || report.Conclusion == HeldElsewhere {
			time.Sleep(betweenLooks)
			report = lookAtAll(options.Query)
		}
	}
	return report, ctx.Err()
}

func lockedNames(sights []Sight) []string {
	var names []string
	for _, holder := range holdersIn(sights) {
		if !sillyRenamed(holder.File) {
			names = distinct.Append(names, holder.File)
		}
	}
	return names
}

func inParallel(hosts []*remote, do func(*remote)) {
	var all sync.WaitGroup
	for _, host := range hosts {
		all.Go(func() { do(host) })
	}
	all.Wait()
}

// remote is one target's agent, and the last that it showed.
type remote struct {
	to      target.Target
	conn    *transport.Conn
	replies *json.Decoder
	sight   Sight
}

func (r *remote) dial(ctx context.Context, reach transport.Reach) {
	var err error
	if r.conn, err = reach.Dial(ctx, r.to, Command); err != nil {
		r.record(Sight{Problem: err.Error(), Hint: advice.Hint(err)})
		return
	}
	r.replies = json.NewDecoder(r.conn)
}

// look asks for a new sight, unless the last had a problem: a hung mount is waited for only once.
func (r *remote) look(ctx context.Context, asked request, timeout time.Duration) {
	if r.sight.Problem != "" {
		return
	}
	asked.Path = r.to.Path
	limit := timeout + asked.Patience
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, r.conn.Abort)()
	var sight Sight
	err := json.NewEncoder(r.conn).Encode(asked)
	if err == nil {
		err = r.replies.Decode(&sight)
	}
	if err != nil && ctx.Err() != nil {
		sight = Sight{Host: r.sight.Host, Problem: fmt.Sprintf("the host did not answer within %s", plain.Duration(limit))}
	} else if err != nil {
		sight = Sight{Host: r.sight.Host, Problem: "the host was lost: " + r.conn.LastWords()}
	}
	r.record(sight)
}

func (r *remote) record(sight Sight) {
	sight.Name, sight.Path = r.to.Name, r.to.Path
	// In JSON an empty list is [], not null.
	sight.Options = append([]string{}, sight.Options...)
	sight.Files, sight.Uses = append([]File{}, sight.Files...), append([]Use{}, sight.Uses...)
	r.sight = sight
}

func (r *remote) hangUp() {
	if r.conn != nil {
		r.conn.Close()
	}
}
