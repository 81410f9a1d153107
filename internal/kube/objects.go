package kube

import "time"

// These are the few fields of the Kubernetes API that are written or read. The API's own Go
// packages would multiply the size of a binary that is sent to every host.

type labels map[string]string

type header struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata,omitzero"`
}

type metadata struct {
	Name      string  `json:"name,omitempty"`
	Namespace string  `json:"namespace,omitempty"`
	UID       string  `json:"uid,omitempty"`
	Labels    labels  `json:"labels,omitempty"`
	Owners    []owner `json:"ownerReferences,omitempty"`
}

type owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

type list[Item any] struct {
	Items []Item `json:"items"`
}

type job struct {
	header
	Spec struct {
		Parallelism             int         `json:"parallelism"`
		Completions             int         `json:"completions"`
		BackoffLimit            int         `json:"backoffLimit"`
		ActiveDeadlineSeconds   int64       `json:"activeDeadlineSeconds"`
		TTLSecondsAfterFinished int64       `json:"ttlSecondsAfterFinished"`
		Template                podTemplate `json:"template"`
	} `json:"spec"`
}

type daemonSet struct {
	header
	Spec struct {
		Selector selector    `json:"selector"`
		Template podTemplate `json:"template"`
	} `json:"spec"`
	Status struct {
		// ObservedGeneration is 0 until the cluster has counted the nodes.
		ObservedGeneration     int `json:"observedGeneration"`
		DesiredNumberScheduled int `json:"desiredNumberScheduled"`
	} `json:"status,omitzero"`
}

type podTemplate struct {
	Metadata metadata `json:"metadata"`
	Spec     podSpec  `json:"spec"`
}

type podSpec struct {
	RestartPolicy                 string       `json:"restartPolicy"`
	DNSPolicy                     string       `json:"dnsPolicy"`
	TerminationGracePeriodSeconds int          `json:"terminationGracePeriodSeconds"`
	AutomountServiceAccountToken  bool         `json:"automountServiceAccountToken"`
	NodeSelector                  labels       `json:"nodeSelector"`
	Affinity                      affinity     `json:"affinity,omitzero"`
	Tolerations                   []Toleration `json:"tolerations,omitempty"`
	ImagePullSecrets              []reference  `json:"imagePullSecrets,omitempty"`
	SecurityContext               podSecurity  `json:"securityContext"`
	Containers                    []container  `json:"containers"`
	Volumes                       []volume     `json:"volumes"`
}

type reference struct {
	Name string `json:"name"`
}

type affinity struct {
	NodeAffinity struct {
		Required struct {
			Terms []nodeTerm `json:"nodeSelectorTerms"`
		} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	} `json:"nodeAffinity,omitzero"`
	PodAntiAffinity struct {
		Required []affinityTerm `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	} `json:"podAntiAffinity,omitzero"`
}

type nodeTerm struct {
	Labels []expression `json:"matchExpressions,omitempty"`
	Fields []expression `json:"matchFields,omitempty"`
}

type expression struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

type affinityTerm struct {
	TopologyKey   string   `json:"topologyKey"`
	LabelSelector selector `json:"labelSelector"`
}

type selector struct {
	MatchLabels labels `json:"matchLabels"`
}

type podSecurity struct {
	RunAsNonRoot   bool           `json:"runAsNonRoot"`
	RunAsUser      *int32         `json:"runAsUser,omitempty"`
	RunAsGroup     *int32         `json:"runAsGroup,omitempty"`
	FSGroup        *int32         `json:"fsGroup,omitempty"`
	SeccompProfile seccompProfile `json:"seccompProfile"`
}

type seccompProfile struct {
	Type string `json:"type"`
}

type container struct {
	Name            string            `json:"name"`
	Image           string            `json:"image"`
	Command         []string          `json:"command"`
	Resources       resources         `json:"resources"`
	SecurityContext containerSecurity `json:"securityContext"`
	VolumeMounts    []volumeMount     `json:"volumeMounts"`
}

type containerSecurity struct {
	RunAsUser                *int32       `json:"runAsUser,omitempty"`
	AllowPrivilegeEscalation bool         `json:"allowPrivilegeEscalation"`
	ReadOnlyRootFilesystem   bool         `json:"readOnlyRootFilesystem"`
	Capabilities             capabilities `json:"capabilities"`
}

type capabilities struct {
	Drop []string `json:"drop"`
}

type resources struct {
	Requests quantities `json:"requests"`
	Limits   quantities `json:"limits,omitzero"`
}

type quantities struct {
	CPU     string `json:"cpu,omitempty"`
	Memory  string `json:"memory,omitempty"`
	Storage string `json:"storage,omitempty"`
}

type volumeMount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
}

type volume struct {
	Name     string      `json:"name"`
	Claim    claimSource `json:"persistentVolumeClaim,omitzero"`
	EmptyDir *struct{}   `json:"emptyDir,omitempty"`
}

type claimSource struct {
	ClaimName string `json:"claimName"`
}

type accessMode string

const readWriteMany accessMode = "ReadWriteMany"

type claim struct {
	header
	Spec claimSpec `json:"spec"`
}

type claimSpec struct {
	AccessModes      []accessMode `json:"accessModes"`
	StorageClassName string       `json:"storageClassName"`
	VolumeMode       string       `json:"volumeMode,omitempty"`
	Resources        resources    `json:"resources"`
}

type phase string

const (
	running   phase = "Running"
	failed    phase = "Failed"
	succeeded phase = "Succeeded"
)

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName        string
		Affinity        affinity
		SecurityContext podSecurity
		Containers      []container
	}
	Status struct {
		Phase phase
		cause
		ContainerStatuses []struct {
			Name  string
			State struct{ Waiting, Terminated *cause }
		}
	}
}

type cause struct{ Reason, Message string }

type event struct {
	cause
	Type           string
	InvolvedObject reference
	// Which of these is set depends on the component that reports.
	LastTimestamp, EventTime time.Time
	Series                   struct{ LastObservedTime time.Time }
}
