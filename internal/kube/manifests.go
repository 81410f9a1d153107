package kube

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

const (
	containerName = "locktrial"
	mountPath     = "/data"
	runLabel      = "app.kubernetes.io/instance"
	// keptSeconds is how long a job that has ended stays, so that a failed pod can be explained.
	keptSeconds = 15
)

// newName names one run's job and claim. It is random so that it can be nobody else's.
func newName() string { return "locktrial-" + strings.ToLower(rand.Text()[:10]) }

// Print writes the manifests that Start would create in a cluster that assigns no ids, but for the references to their owner.
func (s Spec) Print(w io.Writer) error {
	name := newName()
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(s.job(name, s.security(assigned{})))
	if s.onEachNode() {
		err = errors.Join(err, encoder.Encode(s.daemonSet(name, s.security(assigned{}))))
	}
	if s.StorageClass != "" {
		err = errors.Join(err, encoder.Encode(s.claim(name)))
	}
	return err
}

func (s Spec) metadata(name string, owners ...owner) metadata {
	return metadata{Name: name, Namespace: s.Namespace, Labels: labelsOf(name), Owners: owners}
}

func labelsOf(name string) labels {
	return labels{"app.kubernetes.io/name": "locktrial", runLabel: name}
}

func (s Spec) lifetimeSeconds() int64 { return int64(math.Ceil(s.Lifetime.Seconds())) }

// job returns the Job that owns all else. Its deadline also covers Pending pods, and its deletion removes all that
// it owns. A bare pod's deadline does neither.
func (s Spec) job(name string, security podSecurity) job {
	j := job{header: header{"batch/v1", "Job", s.metadata(name)}}
	j.Spec.Parallelism, j.Spec.Completions = s.podCount(), s.podCount()
	if s.onEachNode() {
		j.Spec.Parallelism = 0 // it only keeps the deadline, which a DaemonSet lacks
	}
	j.Spec.ActiveDeadlineSeconds, j.Spec.TTLSecondsAfterFinished = s.lifetimeSeconds(), keptSeconds
	j.Spec.Template = podTemplate{metadata{Labels: labelsOf(name)}, s.pod(name, security)}
	if s.SurviveReboot {
		j.Spec.Template.Spec.RestartPolicy, j.Spec.BackoffLimit = "OnFailure", 6
	}
	return j
}

func (s Spec) daemonSet(name string, security podSecurity, owners ...owner) daemonSet {
	d := daemonSet{header: header{"apps/v1", "DaemonSet", s.metadata(name, owners...)}}
	d.Spec.Selector, d.Spec.Template = selector{labelsOf(name)}, podTemplate{metadata{Labels: labelsOf(name)}, s.pod(name, security)}
	d.Spec.Template.Spec.RestartPolicy = "Always"
	return d
}

func (s Spec) pod(name string, security podSecurity) podSpec {
	requests := quantities{CPU: "100m", Memory: "128Mi"}
	if s.Survey {
		requests = quantities{CPU: "10m", Memory: "32Mi"} // a node that is nearly full must still have room
	}
	spec := podSpec{
		RestartPolicy:                 "Never",
		DNSPolicy:                     "Default", // they look up no name, so a warning about cluster DNS would mislead
		TerminationGracePeriodSeconds: 5,
		NodeSelector:                  labels{"kubernetes.io/os": "linux"},
		Affinity:                      s.affinity(name, s.Architectures),
		Tolerations:                   s.tolerations(),
		SecurityContext:               security,
		Containers: []container{{
			Name: containerName, Image: s.Image,
			Command: []string{"sh", "-c", fmt.Sprintf("trap exit TERM; sleep %d & wait", s.lifetimeSeconds())},
			// No CPU limit, as throttling would be measured as the storage's latency.
			Resources:       resources{Requests: requests, Limits: quantities{Memory: "1Gi"}},
			SecurityContext: containerSecurity{ReadOnlyRootFilesystem: true, Capabilities: capabilities{Drop: []string{"ALL"}}},
			VolumeMounts:    []volumeMount{{"data", mountPath}, {"binary", "/tmp"}},
		}},
		Volumes: []volume{{Name: "data", Claim: claimSource{cmp.Or(s.Claim, name)}}, {Name: "binary", EmptyDir: &struct{}{}}},
	}
	for _, secret := range s.PullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, reference{secret})
	}
	return spec
}

func (s Spec) claim(name string, owners ...owner) claim {
	return claim{
		header{"v1", "PersistentVolumeClaim", s.metadata(name, owners...)},
		claimSpec{AccessModes: []accessMode{readWriteMany}, StorageClassName: s.StorageClass, Resources: resources{Requests: quantities{Storage: s.Size}}},
	}
}
