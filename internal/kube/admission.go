package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"locktrial/internal/ui"
)

// assigned holds the ids that the cluster's admission gives a pod which asks for none, as OpenShift's does.
type assigned struct{ uid, fsGroup *int32 }

// security asks for no id that the cluster assigns, since such a cluster refuses any other.
func (s Spec) security(by assigned) podSecurity {
	security := s.leastSecurity()
	user := cmp.Or(s.User, &defaultUser)
	if by.uid == nil {
		security.RunAsUser, security.RunAsGroup = &user.UID, &user.GID
	}
	// With fsGroup the kubelet changes the group and mode of every file, so only our own volume gets it.
	if s.StorageClass != "" && by.fsGroup == nil {
		security.FSGroup = &user.GID
	}
	return security
}

// leastSecurity has only the ids that the user gave.
func (s Spec) leastSecurity() podSecurity {
	security := podSecurity{RunAsNonRoot: true, SeccompProfile: seccompProfile{"RuntimeDefault"}}
	if s.User != nil {
		security.RunAsNonRoot, security.RunAsUser, security.RunAsGroup = s.User.UID != 0, &s.User.UID, &s.User.GID
	}
	return security
}

// admit finds what the cluster does to our pods, from one that no node can take. A dry run would not show it: that is
// admitted with the user's own rights, and a Job's pod with those of its service account.
func (p *Pods) admit(ctx context.Context) (podSecurity, error) {
	trial := p.spec.job(p.name+"-admission", p.spec.leastSecurity())
	trial.Spec.Parallelism, trial.Spec.Completions = 1, 1
	trial.Spec.Template.Spec.NodeSelector[runLabel] = trial.Metadata.Name
	if _, err := p.createJob(ctx, trial); err != nil {
		return podSecurity{}, err
	}
	pods, err := p.await(ctx, podsOf{trial.header, 1}, func(pod) bool { return true })
	if err != nil {
		return podSecurity{}, err
	}
	if err := p.Remove(ctx); err != nil {
		return podSecurity{}, err
	}
	by := pods[0].assigned()
	if by.fsGroup != nil && p.spec.Claim != "" && !p.spec.AllowFSGroup {
		return podSecurity{}, ui.WithHint(
			fmt.Errorf("the cluster gives our pods the fsGroup %d, with which the kubelet may change the group and mode of every file on claim %s", *by.fsGroup, p.spec.Claim),
			"add --allow-fs-group if the application's pods have that fsGroup too; or test a new volume with --storage-class")
	}
	return p.spec.security(by), nil
}

func (p pod) assigned() assigned {
	by := assigned{p.Spec.SecurityContext.RunAsUser, p.Spec.SecurityContext.FSGroup}
	if at := slices.IndexFunc(p.Spec.Containers, func(c container) bool { return c.Name == containerName }); at >= 0 {
		by.uid = cmp.Or(p.Spec.Containers[at].SecurityContext.RunAsUser, by.uid)
	}
	return by
}
