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

// await returns a job's pods, in the order of their nodes, once all are ready.
func (p *Pods) await(ctx context.Context, of job, ready func(pod) bool) ([]pod, error) {
	started, explained, said := time.Now(), time.Now(), ""
	for {
		p.status.Show("waiting for the pods of job " + of.Metadata.Name)
		found, err := ask[list[pod]](ctx, p.kubectl, nil, "get", "pods", "--selector="+runLabel+"="+of.Metadata.Name)
		pods := found.Items
		slices.SortFunc(pods, func(a, b pod) int { return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName) })
		switch {
		case err != nil:
			return nil, err
		case len(pods) == of.Spec.Parallelism && !slices.ContainsFunc(pods, func(one pod) bool { return !ready(one) }):
			return pods, nil
		case slices.ContainsFunc(pods, pod.cannotStart):
			return nil, p.explain(ctx, of, pods).asError("a pod cannot run")
		case time.Since(started) >= p.spec.StartTimeout:
			return nil, p.explain(ctx, of, pods).asError("the pods did not start within " + ui.Duration(p.spec.StartTimeout))
		case time.Since(explained) >= explainInterval:
			why := p.explain(ctx, of, pods)
			if why.onlyWrongNodes() {
				return nil, why.asError("there are not two nodes with Linux on " + strings.Join(p.spec.Architectures, " or "))
			}
			if text := why.String(); text != said {
				p.status.Say(fmt.Sprintf("still waiting for the pods, for up to %s:%s", ui.Duration(p.spec.StartTimeout), text))
				said = text
			}
			explained = time.Now()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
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
