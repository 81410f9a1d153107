package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/ui"
)

const (
	pollInterval = 500 * time.Millisecond
	// explainInterval is how often await prints why the pods have not started.
	explainInterval = 15 * time.Second
)

// podsOf stands for the pods of a Job or a DaemonSet.
type podsOf struct {
	header
	count int
}

// countNodes returns how many nodes get a pod of the DaemonSet.
func (p *Pods) countNodes(ctx context.Context) (int, error) {
	for started := time.Now(); ; {
		found, err := ask[daemonSet](ctx, p.kubectl, nil, "get", "daemonset.apps", p.name)
		switch count := found.Status.DesiredNumberScheduled; {
		case err != nil:
			return 0, err
		case count > p.spec.MostPods:
			return 0, p.spec.tooMany(count)
		case count > 0:
			return count, nil
		case found.Status.ObservedGeneration > 0 || time.Since(started) >= p.spec.StartTimeout:
			return 0, errNoSuchNode("no node got a pod")
		}
		if err := pause(ctx); err != nil {
			return 0, err
		}
	}
}

// await returns the pods once all are ready. If they do not get there, it returns them with an error that explains it.
func (p *Pods) await(ctx context.Context, of podsOf, ready func(pod) bool) ([]pod, error) {
	started, explained, said := time.Now(), time.Now(), ""
	for {
		found, err := ask[list[pod]](ctx, p.kubectl, nil, "get", "pods", "--selector="+runLabel+"="+of.Metadata.Name)
		pods := found.Items
		unready := slices.DeleteFunc(slices.Clone(pods), ready)
		mayStart := slices.DeleteFunc(slices.Clone(unready), pod.cannotStart)
		p.status.Show(fmt.Sprintf("waiting for the pods: %d of %d", len(pods)-len(unready), of.count))
		switch {
		case err != nil:
			return nil, err
		case len(pods) == of.count && len(unready) == 0:
			return pods, nil
		case len(mayStart) < len(unready) && (!p.spec.Survey || len(mayStart) == 0):
			return pods, p.explain(ctx, of, pods).asError("a pod cannot run")
		case time.Since(started) >= p.spec.StartTimeout:
			return pods, p.explain(ctx, of, pods).asError("the pods did not start within " + ui.Duration(p.spec.StartTimeout))
		case time.Since(explained) >= explainInterval:
			why := p.explain(ctx, of, pods)
			if why.onlyWrongNodes() && !p.spec.onEachNode() {
				return nil, why.asError("there are not " + p.spec.wanted(p.spec.Architectures))
			}
			if text := why.String(); text != said {
				p.status.Say(fmt.Sprintf("still waiting for the pods, for up to %s:%s", ui.Duration(p.spec.StartTimeout), text))
				said = text
			}
			explained = time.Now()
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}

// problem returns why our container does not run, if the pod's status says. It ignores sidecars.
func (p pod) problem() cause {
	for _, container := range p.Status.ContainerStatuses {
		if found := cmp.Or(container.State.Terminated, container.State.Waiting); found != nil && container.Name == containerName {
			return *found
		}
	}
	return p.Status.cause
}

func (p pod) notRunning() bool { return p.Status.Phase != running || p.problem() != cause{} }

// cannotStart is true if waiting cannot help. A failed pull or a lack of nodes may be temporary.
func (p pod) cannotStart() bool {
	return p.Status.Phase == failed || p.Status.Phase == succeeded ||
		slices.Contains([]string{"InvalidImageName", "ErrImageNeverPull"}, p.problem().Reason)
}

func (c cause) String() string {
	return strings.Trim(c.Reason+": "+strings.TrimSpace(c.Message), ": ")
}
