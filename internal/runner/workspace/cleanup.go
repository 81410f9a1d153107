package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/remote"
)

// Cleanup is one clean-up.
type Cleanup struct {
	// IDs names the runs to clean up after, without waiting for their deadlines. If it is set, no other run is touched.
	IDs []string
	// Report is told of each thing that was removed or left alone.
	Report func(string)

	// found has the id of everything seen, and judged those of the directories, which all hosts list.
	found, judged []string
}

// Run sweeps the hosts: first their firewall rules, which may be what keeps a mount from answering.
func (s *Cleanup) Run(ctx context.Context, hosts []*remote.Host) error {
	var errs []error
	for _, h := range hosts {
		errs = append(errs, s.rules(ctx, h))
	}
	if err := Enter(ctx, hosts); err != nil {
		return err
	}
	for i := range hosts {
		errs = append(errs, s.directories(ctx, hosts[i], hosts))
	}
	for _, id := range s.IDs {
		if !slices.Contains(s.found, id) {
			s.Report("nothing is left of run " + id)
		}
	}
	if len(s.found)+len(s.IDs) == 0 {
		s.Report("nothing to clean")
	}
	return errors.Join(errs...)
}

// due reports whether something may go, and says why if not.
func (s *Cleanup) due(what, id string, deadline time.Time) bool {
	s.found = append(s.found, id)
	switch {
	case len(s.IDs) > 0:
		return slices.Contains(s.IDs, id)
	case deadline.IsZero():
		s.Report(fmt.Sprintf("kept %s: it has no note of a deadline; if no run has just started, --id %s removes it", what, id))
	case time.Now().Before(deadline):
		s.Report(fmt.Sprintf("kept %s: its run may last until %s, and may still be using it", what, deadline.Local().Format(time.RFC3339)))
	default:
		return true
	}
	return false
}

func (s *Cleanup) rules(ctx context.Context, h *remote.Host) error {
	listed, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.ListCuts})
	if err != nil {
		// A rule that was left cuts nothing any more, so this is no reason to stop.
		s.Report(fmt.Sprintf("did not look for firewall rules: %v", err))
		return nil
	}
	for _, name := range listed.Names {
		what := fmt.Sprintf("firewall table %s on %s", name, h.Target.Name)
		if id, deadline, _ := protocol.ParseTableName(name); s.due(what, id, deadline) {
			if _, err := h.Ask(ctx, protocol.AgentRequest{Op: protocol.HealCut, Cut: protocol.Cut{Name: name}}); err != nil {
				return err
			}
			s.Report("removed " + what)
		}
	}
	return nil
}

func (s *Cleanup) directories(ctx context.Context, h *remote.Host, all []*remote.Host) error {
	leftovers, err := Leftovers(ctx, h)
	for _, space := range leftovers {
		where := h.Target
		where.Path = path.Join(where.Path, space.Name())
		if slices.Contains(s.judged, space.ID) {
			continue
		}
		s.judged = append(s.judged, space.ID)
		if !space.madeByARun() {
			s.found = append(s.found, space.ID)
			if slices.Contains(s.IDs, space.ID) {
				err = errors.Join(err, fmt.Errorf("%s was kept: no run made it", where))
			} else if len(s.IDs) == 0 {
				s.Report(fmt.Sprintf("kept %s: no run made it", where))
			}
			continue
		}
		if !s.due(where.String(), space.ID, space.Deadline) {
			continue
		}
		// This host goes first, as the others may be on other shares.
		if failure := space.Remove(ctx, append([]*remote.Host{h}, sharing(all, h)...)); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s could not be removed: %w", where, failure))
		} else {
			s.Report("removed " + where.String())
		}
	}
	return err
}

// sharing returns the other hosts that mount the same thing, whose uids may own part of a directory.
func sharing(all []*remote.Host, with *remote.Host) []*remote.Host {
	return slices.DeleteFunc(slices.Clone(all), func(h *remote.Host) bool {
		return h == with || h.Facts().Source != with.Facts().Source || h.Target.Path != with.Target.Path
	})
}
