// Package inspect asks each host who holds an application's lock, and draws one conclusion.
package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/protocol/inspection"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/ui"
)

// Options say how to inspect.
type Options struct {
	Dialer transport.Dialer
	// Query opens each lock file for an F_GETLK.
	Query bool
	// User is the account as which to look at the store.
	User string
	// MountTimeout bounds a call on the mount.
	MountTimeout time.Duration
	// QueryCommand is the same command with --query, to suggest.
	QueryCommand string
}

// The hosts are not read at the same instant, so a lock that moves between them can look like two holders, or an
// unknown one. Inspect reports such a conclusion only if it repeats.
const (
	confirmations   = 2
	confirmInterval = 200 * time.Millisecond
)

// Inspect looks at one lock file or store from each target, and concludes. A host that fails is
// part of the report, so the only error is that of ctx.
func Inspect(ctx context.Context, targets []target.Target, options Options) (Report, error) {
	hosts := make([]*remote, len(targets))
	for i, to := range targets {
		hosts[i] = &remote{to: to}
	}
	defer inParallel(hosts, (*remote).close)
	inParallel(hosts, func(host *remote) { host.dial(ctx, options.Dialer) })

	var views []inspection.View
	askAll := func(query bool) Report {
		// Every host must also check the files that any other has locked.
		asked := inspection.Request{Names: lockedNames(views), Query: query, User: options.User, MountTimeout: options.MountTimeout}
		inParallel(hosts, func(host *remote) { host.refresh(ctx, asked, options.Dialer.Timeout) })
		views = nil
		for _, host := range hosts {
			views = append(views, host.view)
		}
		return conclude(views, query, options.QueryCommand)
	}
	askAll(false)
	report := askAll(options.Query)
	for range confirmations {
		if report.Conclusion == TwoHolders || report.Conclusion == HeldElsewhere {
			time.Sleep(confirmInterval)
			report = askAll(options.Query)
		}
	}
	return report, ctx.Err()
}

func lockedNames(views []inspection.View) []string {
	var names []string
	for _, holder := range holdersIn(views) {
		if !inspection.SillyRenamed(holder.File) {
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

// remote is the connection to one target, and its latest view.
type remote struct {
	to      target.Target
	conn    *transport.Conn
	replies *json.Decoder
	view    inspection.View
}

func (r *remote) dial(ctx context.Context, dialer transport.Dialer) {
	var err error
	if r.conn, err = dialer.Dial(ctx, r.to, inspection.Command); err != nil {
		r.record(inspection.View{Problem: err.Error(), Hint: ui.Hint(err)})
		return
	}
	r.replies = json.NewDecoder(r.conn)
}

// refresh asks for a new view, unless the last had a problem: we wait for a hung mount only once.
func (r *remote) refresh(ctx context.Context, asked inspection.Request, timeout time.Duration) {
	if r.view.Problem != "" {
		return
	}
	asked.Path = r.to.Path
	limit := timeout + asked.MountTimeout
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, r.conn.Abort)()
	var view inspection.View
	err := json.NewEncoder(r.conn).Encode(asked)
	if err == nil {
		err = r.replies.Decode(&view)
	}
	if err != nil && ctx.Err() != nil {
		view = inspection.View{Host: r.view.Host, Problem: fmt.Sprintf("the host did not answer within %s", ui.Duration(limit))}
	} else if err != nil {
		view = inspection.View{Host: r.view.Host, Problem: "the host was lost: " + r.conn.ExitReason()}
	}
	r.record(view)
}

func (r *remote) record(view inspection.View) {
	view.Name, view.Path = r.to.Name, r.to.Path
	// In JSON an empty list is [], not null.
	view.Options = append([]string{}, view.Options...)
	view.Files, view.Uses = append([]inspection.File{}, view.Files...), append([]inspection.Use{}, view.Uses...)
	r.view = view
}

func (r *remote) close() {
	if r.conn != nil {
		r.conn.Close()
	}
}
