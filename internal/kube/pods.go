// Package kube puts two pods on different nodes around one ReadWriteMany volume, and takes them
// away again. It talks to the cluster only through kubectl.
package kube

import (
	"context"
	"fmt"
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

// Start returns the volume in each running pod, and by host the shell command that leads into the pod.
func (p *Pods) Start(ctx context.Context) (targets []target.Target, via map[string]string, err error) {
	defer p.status.Clear()
	p.status.Show("asking the cluster")
	p.pinContext(ctx)
	if err := p.checkRights(ctx); err != nil {
		return nil, nil, err
	}
	if p.spec.Claim != "" {
		if err := p.checkClaim(ctx); err != nil {
			return nil, nil, err
		}
	}
	security, err := p.admit(ctx)
	if err != nil {
		return nil, nil, err
	}
	wanted := p.spec.job(p.name, security)
	if err := p.create(ctx, wanted); err != nil {
		return nil, nil, err
	}
	pods, err := p.await(ctx, wanted, func(one pod) bool { return !one.notRunning() })
	if err != nil {
		return nil, nil, err
	}
	via = map[string]string{}
	for i, pod := range pods {
		host := string(rune('a' + i))
		targets = append(targets, target.Target{Name: host, Host: host, Path: mountPath, Node: pod.Spec.NodeName})
		via[host] = ui.ShellQuote(p.kubectl.words("exec", "--stdin", "--container="+containerName, pod.Metadata.Name, "--")...)
		p.status.Say(fmt.Sprintf("host %s is pod %s on node %s", host, pod.Metadata.Name, pod.Spec.NodeName))
	}
	return targets, via, nil
}

// pinContext keeps a switch of context in another terminal from moving the run to another cluster.
func (p *Pods) pinContext(ctx context.Context) {
	if p.kubectl.context == "" {
		current, _ := p.kubectl.run(ctx, nil, "config", "current-context") // inside a pod there is none
		p.kubectl.context = strings.TrimSpace(string(current))
	}
}

// create makes the job first, so that the claim has an owner from its first moment.
func (p *Pods) create(ctx context.Context, wanted job) error {
	made, err := p.createJob(ctx, wanted)
	if err != nil || p.spec.StorageClass == "" {
		return err
	}
	_, err = create(ctx, p.kubectl, p.spec.claim(p.name, owner{made.APIVersion, made.Kind, p.name, made.Metadata.UID}))
	p.record("persistentvolumeclaim/"+p.name, err)
	return err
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
