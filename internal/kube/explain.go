package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"locktrial/internal/ui"
)

// explanation has a line for each reason why the pods do not start.
type explanation []string

func (p *Pods) explain(ctx context.Context, of podsOf, pods []pod) (lines explanation) {
	add := func(subject string, why cause) {
		if why != (cause{}) {
			lines = append(lines, fmt.Sprintf("%s: %s", subject, why))
		}
	}
	if len(pods) < of.count {
		add(strings.ToLower(of.Kind)+" "+of.Metadata.Name, p.events(ctx, of.Kind)(of.Metadata.Name))
	}
	if slices.ContainsFunc(pods, func(pod pod) bool { return pod.Spec.NodeName == "" }) {
		name := cmp.Or(p.spec.Claim, p.name)
		add("claim "+name, p.events(ctx, "PersistentVolumeClaim")(name))
	}
	const mostLines = 10
	why := p.whyNotRunning(ctx, pods)
	for _, pod := range pods {
		add(fmt.Sprintf("pod %s is %s", pod.Metadata.Name, pod.Status.Phase), why[pod.Metadata.Name])
	}
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], fmt.Sprintf("and %d more", len(lines)-mostLines))
	}
	return lines
}

// whyNotRunning has a cause for each pod that does not run, by its name.
func (p *Pods) whyNotRunning(ctx context.Context, pods []pod) map[string]cause {
	if !slices.ContainsFunc(pods, pod.notRunning) {
		return nil
	}
	why, lastEvent := map[string]cause{}, p.events(ctx, "Pod")
	for _, pod := range pods {
		// Prefer the status's message. A volume that does not mount shows only in the events.
		found := pod.problem()
		if found.Message == "" {
			found = cmp.Or(lastEvent(pod.Metadata.Name), found, cause{Message: "it has no events"})
		}
		if pod.notRunning() {
			why[pod.Metadata.Name] = found
		}
	}
	return why
}

// events asks once for those of all objects of a kind. Its result gives the most relevant one of an object.
func (p *Pods) events(ctx context.Context, kind string) func(name string) cause {
	events, err := ask[list[event]](ctx, p.kubectl, nil, "get", "events", "--field-selector=involvedObject.kind="+kind)
	byName := map[string][]event{}
	for _, e := range events.Items {
		byName[e.InvolvedObject.Name] = append(byName[e.InvolvedObject.Name], e)
	}
	return func(name string) cause {
		if err != nil {
			return cause{"cannot read its events", err.Error()}
		}
		return mostRelevant(byName[name])
	}
}

// scalingUp is the event by which the cluster autoscaler says that a node for the pod is on its way.
const scalingUp = "TriggeredScaleUp"

// mostRelevant returns the latest warning that still applies, or else the latest event.
func mostRelevant(events []event) cause {
	scheduled := slices.ContainsFunc(events, func(e event) bool { return e.Reason == "Scheduled" })
	if scheduled {
		events = slices.DeleteFunc(events, func(e event) bool { return e.Reason == "FailedScheduling" })
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.when().Compare(b.when()) })
	var last, warning cause
	for _, e := range events {
		if e.Reason == scalingUp && !scheduled {
			return e.cause
		} else if last = e.cause; e.Type == "Warning" {
			warning = e.cause
		}
	}
	return cmp.Or(warning, last)
}

func (e event) when() time.Time {
	return slices.MaxFunc([]time.Time{e.LastTimestamp, e.EventTime, e.Series.LastObservedTime}, time.Time.Compare)
}

func (e explanation) String() string {
	var text strings.Builder
	for _, line := range e {
		text.WriteString("\n  " + ui.SafeLine(line))
	}
	return text.String()
}

// wrongNodes is how the scheduler counts the nodes of another architecture, system or zone.
const wrongNodes = "didn't match Pod's node affinity/selector"

// onlyWrongNodes reports whether a pod lacks a node of the right kind, and nothing that time would mend is in its way.
func (e explanation) onlyWrongNodes() bool {
	passing := regexp.MustCompile(`Insufficient|Too many pods|unbound|unschedulable|not-ready|unreachable|pressure`)
	return slices.ContainsFunc(e, func(line string) bool { return strings.Contains(line, wrongNodes) && !passing.MatchString(line) })
}

func (e explanation) asError(summary string) error {
	text := e.String()
	return ui.WithHint(errors.New(summary+text), hintFor(text))
}

func hintFor(explained string) string {
	for _, known := range []struct{ sign, hint string }{
		{"PodSecurity", "this namespace does not admit root: give --user the application's uid"},
		{"must be in the ranges", "this namespace assigns its own ids: leave out --user, or give the one that the application's pods have"},
		{"FailedCreate", "a quota or a policy refuses the pods: --print shows them, and --user and --image change them"},
		{"ProvisioningFailed", "check that the storage class exists, gives ReadWriteMany volumes, and allows this --size"},
		{"unbound", "the claim has no volume yet; if its provisioner is slow, raise --start-timeout"},
		{"untolerated taint", "if the application's pods run on nodes with that taint, add --toleration"},
		{wrongNodes, "check --zone; for nodes of another architecture use a release archive or package, which has the agents for amd64 and arm64"},
		{"anti-affinity", "the test needs two schedulable nodes that can both mount the volume"},
		{"FailedMount", "the node cannot mount the volume, so the application's pods could not either"},
		{"Image", "give --image one that the nodes can pull, or add --pull-secret; any with a shell will do"},
		{"StartError", "give --image one that has sh, such as busybox"},
	} {
		if strings.Contains(explained, known.sign) {
			return known.hint
		}
	}
	return "if the cluster is only slow, raise --start-timeout"
}
