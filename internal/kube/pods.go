// Package kube puts pods on different nodes around one ReadWriteMany volume, and takes them
// away again. It talks to the cluster only through kubectl.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/remote/target"
	"locktrial/internal/ui"
)

// Pods are the pods of one run, and whatever else was made for them.
type Pods struct {
	spec    Spec
	status  *ui.StatusLine
	kubectl kubectl
	name    string
	// made lists, as KIND/NAME, what exists or may exist because of us.
	made []string
}

// New makes nothing yet. Call Remove after Start, even if that failed.
func New(spec Spec, status *ui.StatusLine) *Pods {
	return &Pods{spec: spec, status: status, kubectl: kubectl{spec.Context, spec.Namespace, spec.Timeout}, name: newName()}
}

// Hosts are the pods as the hosts of a run.
type Hosts struct {
	Targets []target.Target
	// Via has the shell command that leads into a host's pod, and NotStarted why a host has none.
	Via        map[string]string
	NotStarted map[string]error
}

// Start makes the pods, and waits for them.
func (p *Pods) Start(ctx context.Context) (Hosts, error) {
	defer p.status.Clear()
	p.status.Show("asking the cluster")
	p.pinContext(ctx)
	if err := p.checkRights(ctx); err != nil {
		return Hosts{}, err
	}
	if p.spec.Claim != "" {
		if err := p.checkClaim(ctx); err != nil {
			return Hosts{}, err
		}
	}
	security, err := p.admit(ctx)
	if err != nil {
		return Hosts{}, err
	}
	wanted, err := p.create(ctx, security)
	if err != nil {
		return Hosts{}, err
	}
	pods, err := p.await(ctx, wanted, func(one pod) bool { return !one.notRunning() })
	// Only a DaemonSet says which node a pod that has not started stands for.
	partial := p.spec.Survey && p.spec.onEachNode() && len(pods) == wanted.count && slices.ContainsFunc(pods, func(one pod) bool { return !one.notRunning() })
	if err != nil && !partial {
		return Hosts{}, err
	}
	hosts := p.hostsOf(ctx, pods)
	for _, node := range p.spec.Nodes {
		if slices.ContainsFunc(pods, func(one pod) bool { return one.node() == node }) {
			continue
		} else if !p.spec.Survey {
			return Hosts{}, errNoSuchNode("node " + node + " got no pod")
		}
		hosts.Targets = append(hosts.Targets, target.Target{Name: node, Host: node, Path: mountPath, Node: node})
		hosts.NotStarted[node] = errors.New("it got no pod: there is no such node, or its taint needs --toleration")
	}
	return hosts, nil
}

func errNoSuchNode(summary string) error {
	return ui.WithHint(errors.New(summary), "kubectl get nodes lists the names; a node with a taint needs --toleration")
}

// hostsOf puts the pods in the order of --node, or else of their nodes' names.
func (p *Pods) hostsOf(ctx context.Context, pods []pod) Hosts {
	slices.SortFunc(pods, func(a, b pod) int {
		return cmp.Or(slices.Index(p.spec.Nodes, a.node())-slices.Index(p.spec.Nodes, b.node()), cmp.Compare(a.node(), b.node()))
	})
	hosts, why := Hosts{Via: map[string]string{}, NotStarted: map[string]error{}}, p.whyNotRunning(ctx, pods)
	for i, pod := range pods {
		host := pod.node()
		// The scheduler may pick other nodes next time, and runs are compared host by host.
		if !p.spec.Survey && !p.spec.onEachNode() && len(pods) == 2 {
			host = string(rune('a' + i))
			p.status.Say(fmt.Sprintf("host %s is pod %s on node %s", host, pod.Metadata.Name, pod.node()))
		}
		hosts.Targets = append(hosts.Targets, target.Target{Name: host, Host: host, Path: mountPath, Node: pod.node()})
		if pod.notRunning() {
			hosts.NotStarted[host] = fmt.Errorf("its pod did not start: %s", strings.ReplaceAll(why[pod.Metadata.Name].String(), pod.Metadata.Name, "POD"))
		} else {
			hosts.Via[host] = ui.ShellQuote(p.kubectl.words("exec", "--stdin", "--container="+containerName, pod.Metadata.Name, "--")...)
		}
	}
	if p.spec.AllNodes {
		p.status.Say(ui.Count(len(pods), "node") + " got a pod; one with a taint gets it only with --toleration")
	}
	return hosts
}

// pinContext keeps a switch of context in another terminal from moving the run to another cluster.
func (p *Pods) pinContext(ctx context.Context) {
	if p.kubectl.context == "" {
		current, _ := p.kubectl.run(ctx, nil, "config", "current-context") // inside a pod there is none
		p.kubectl.context = strings.TrimSpace(string(current))
	}
}

// create makes the job first, so that the rest has an owner from its first moment.
func (p *Pods) create(ctx context.Context, security podSecurity) (wanted podsOf, err error) {
	j := p.spec.job(p.name, security)
	made, err := p.createJob(ctx, j)
	itsOwner := owner{made.APIVersion, made.Kind, p.name, made.Metadata.UID}
	if err == nil && p.spec.StorageClass != "" {
		_, err = create(ctx, p.kubectl, p.spec.claim(p.name, itsOwner))
		p.record("persistentvolumeclaim/"+p.name, err)
	}
	if err != nil || !p.spec.onEachNode() {
		return podsOf{j.header, j.Spec.Parallelism}, err
	}
	d := p.spec.daemonSet(p.name, security, itsOwner)
	_, err = create(ctx, p.kubectl, d)
	if p.record("daemonset.apps/"+p.name, err); err != nil {
		return wanted, err
	}
	count, err := p.countNodes(ctx)
	return podsOf{d.header, count}, err
}

func (p *Pods) createJob(ctx context.Context, wanted job) (header, error) {
	made, err := create(ctx, p.kubectl, wanted)
	if p.record("job.batch/"+wanted.Metadata.Name, err); err == nil {
		p.kubectl.namespace = made.Metadata.Namespace
	}
	return made, err
}

// record adds an object to the clean-up. A failed request may still have created it, unless the name was taken.
func (p *Pods) record(object string, err error) {
	if err == nil || !strings.Contains(err.Error(), "(AlreadyExists)") {
		p.made = append(p.made, object)
	}
}

// Remove deletes what Start made and waits until it is gone, even if ctx has ended.
func (p *Pods) Remove(ctx context.Context) error {
	if len(p.made) == 0 {
		return nil
	}
	defer p.status.Clear()
	p.status.Show("deleting the pods")
	deletion := append([]string{"delete", "--ignore-not-found", "--cascade=foreground"}, p.made...)
	if _, err := p.kubectl.run(context.WithoutCancel(ctx), nil, deletion...); err != nil {
		return ui.WithHint(fmt.Errorf("%s may be left behind: %w", strings.Join(p.made, " and "), err),
			fmt.Sprintf("the cluster deletes that %s after the start; to do it now: %s", ui.Duration(p.spec.Lifetime), ui.ShellQuote(p.kubectl.words(deletion...)...)))
	}
	p.made = nil
	return nil
}
