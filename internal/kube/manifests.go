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
	podCount      = 2
	containerName = "locktrial"
	mountPath     = "/data"
	runLabel      = "app.kubernetes.io/instance"
	// keptSeconds is how long a job that has ended stays, so that a failed pod can be explained.
	keptSeconds = 15
)

// newName names one run's job and claim. It is random so that it can be nobody else's.
func newName() string { return "locktrial-" + strings.ToLower(rand.Text()[:10]) }

// Print writes the manifests that Start would create in a cluster that assigns no ids, but for the claim's reference to its owner.
func (s Spec) Print(w io.Writer) error {
	name := newName()
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(s.job(name, s.security(assigned{})))
	if s.StorageClass != "" {
		err = errors.Join(err, encoder.Encode(s.claim(name)))
	}
	return err
}

func (s Spec) metadata(name string) metadata {
	return metadata{Name: name, Namespace: s.Namespace, Labels: labelsOf(name)}
}

func labelsOf(name string) labels {
	return labels{"app.kubernetes.io/name": "locktrial", runLabel: name}
}

func (s Spec) lifetimeSeconds() int64 { return int64(math.Ceil(s.Lifetime.Seconds())) }

// job returns the Job that owns the pods. Its deadline also covers Pending pods, and its deletion removes all that
// it owns. A bare pod's deadline does neither.
func (s Spec) job(name string, security podSecurity) job {
	j := job{header: header{"batch/v1", "Job", s.metadata(name)}}
	j.Spec.Parallelism, j.Spec.Completions = podCount, podCount
	j.Spec.ActiveDeadlineSeconds, j.Spec.TTLSecondsAfterFinished = s.lifetimeSeconds(), keptSeconds
	j.Spec.Template = podTemplate{metadata{Labels: labelsOf(name)}, s.pod(name, security)}
	if s.SurviveReboot {
		j.Spec.Template.Spec.RestartPolicy, j.Spec.BackoffLimit = "OnFailure", 6
	}
	return j
}

func (s Spec) pod(name string, security podSecurity) podSpec {
	spec := podSpec{
		RestartPolicy:                 "Never",
		DNSPolicy:                     "Default", // they look up no name, so a warning about cluster DNS would mislead
		TerminationGracePeriodSeconds: 5,
		NodeSelector:                  labels{"kubernetes.io/os": "linux"},
		SecurityContext:               security,
		Containers: []container{{
			Name: containerName, Image: s.Image,
			Command: []string{"sh", "-c", fmt.Sprintf("trap exit TERM; sleep %d & wait", s.lifetimeSeconds())},
			// No CPU limit, as throttling would be measured as the storage's latency.
			Resources:       resources{Requests: quantities{CPU: "100m", Memory: "128Mi"}, Limits: quantities{Memory: "1Gi"}},
			SecurityContext: containerSecurity{ReadOnlyRootFilesystem: true, Capabilities: capabilities{Drop: []string{"ALL"}}},
			VolumeMounts:    []volumeMount{{"data", mountPath}, {"binary", "/tmp"}},
		}},
		Volumes: []volume{{Name: "data", Claim: claimSource{cmp.Or(s.Claim, name)}}, {Name: "binary", EmptyDir: &struct{}{}}},
	}
	spec.Affinity.PodAntiAffinity.Required = []affinityTerm{{"kubernetes.io/hostname", selector{labels{runLabel: name}}}}
	spec.Affinity.NodeAffinity.Required.Terms = []nodeTerm{{[]expression{{"kubernetes.io/arch", "In", s.Architectures}}}}
	return spec
}

func (s Spec) claim(name string, owners ...owner) claim {
	c := claim{
		header{"v1", "PersistentVolumeClaim", s.metadata(name)},
		claimSpec{AccessModes: []accessMode{readWriteMany}, StorageClassName: s.StorageClass, Resources: resources{Requests: quantities{Storage: s.Size}}},
	}
	c.Metadata.Owners = owners
	return c
}
