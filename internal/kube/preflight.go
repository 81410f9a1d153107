package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/ui"
)

// checkRights checks, before anything is created, the permissions that are needed only later.
func (p *Pods) checkRights(ctx context.Context) error {
	rights := []string{"create pods --subresource=exec", "delete jobs.batch"}
	if p.spec.StorageClass != "" {
		rights = append(rights, "delete persistentvolumeclaims")
	}
	if p.spec.onEachNode() {
		rights = append(rights, "create daemonsets.apps", "delete daemonsets.apps")
	}
	var missing []string
	for _, right := range rights {
		answer, err := p.kubectl.run(ctx, nil, append([]string{"auth", "can-i"}, strings.Fields(right)...)...)
		if strings.HasPrefix(string(answer), "no") {
			missing = append(missing, strings.Replace(right, " --subresource=", "/", 1))
		} else if err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return ui.WithHint(fmt.Errorf("in this namespace you may not %s", strings.Join(missing, ", nor ")),
			"check --namespace and --context; the built-in role edit has all that is needed")
	}
	return nil
}

func (p *Pods) checkClaim(ctx context.Context) error {
	name := p.spec.Claim
	found, err := ask[claim](ctx, p.kubectl, nil, "get", "persistentvolumeclaim", name, "--ignore-not-found")
	switch {
	case err != nil:
		return err
	case found.Metadata.Name == "":
		return ui.WithHint(fmt.Errorf("there is no claim %s in this namespace", name),
			"check --namespace and --context; kubectl get pvc lists the claims")
	case !slices.Contains(found.Spec.AccessModes, readWriteMany):
		return ui.WithHint(fmt.Errorf("claim %s is not ReadWriteMany, so two nodes cannot write to it: its access modes are %s", name, found.Spec.AccessModes),
			"--storage-class tests whether a class gives volumes that can be shared")
	case found.Spec.VolumeMode == "Block":
		return fmt.Errorf("claim %s is a raw block device, which has no files to lock", name)
	}
	return nil
}
