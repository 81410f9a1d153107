package kube

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

// Spec says which volume to test, and with what pods.
type Spec struct {
	// Context and Namespace are kubectl's own if empty.
	Context, Namespace string
	// Claim names an existing claim. Without it, one of Size is made from StorageClass.
	Claim, StorageClass, Size string
	Image                     string
	PullSecrets               []string
	Placement
	// Survey is for a check of many nodes. Its pods are small, and one that does not start costs only its own row.
	Survey bool
	// MostPods is the most hosts that the command takes.
	MostPods int
	// User is nil for the one that the cluster assigns, or else for defaultUser.
	User *User
	// AllowFSGroup lets pods mount an existing claim although the cluster gives them an fsGroup.
	AllowFSGroup bool
	// SurviveReboot has the pods start again on a node that has crashed.
	SurviveReboot bool
	// Architectures are those of the nodes that can be sent a binary.
	Architectures []string
	// Lifetime is when the cluster removes everything by itself.
	Lifetime time.Duration
	// StartTimeout bounds the wait for the pods, and Timeout one call of kubectl.
	StartTimeout, Timeout time.Duration
}

// User is the identity of the pods' processes.
type User struct{ UID, GID int32 }

// defaultUser is nobody.
var defaultUser = User{65534, 65534}

// ParseUser reads UID[:GID].
func ParseUser(text string) (User, error) {
	uid, gid, ok := protocol.ParseIDs(text)
	if !ok {
		return User{}, ui.WithHint(fmt.Errorf("--user is %q, and must be UID or UID:GID in numbers", text),
			"give the runAsUser and runAsGroup of the application's pods")
	}
	return User{uid, gid}, nil
}

// Check finds what is wrong with a spec without asking the cluster.
func (s Spec) Check() error {
	if (s.Claim == "") == (s.StorageClass == "") {
		return ui.WithHint(errors.New("give one of --pvc and --storage-class"),
			"--pvc tests a claim that exists; --storage-class makes one for the test, and deletes it")
	}
	for flag, values := range map[string][]string{"pvc": {s.Claim}, "storage-class": {s.StorageClass}, "namespace": {s.Namespace}, "pull-secret": s.PullSecrets} {
		for _, value := range values {
			if !objectName.MatchString(value) && (value != "" || flag == "pull-secret") {
				return notAName(flag, value)
			}
		}
	}
	switch {
	case max(len(s.Nodes), len(s.Zones)) > s.MostPods:
		return s.tooMany(max(len(s.Nodes), len(s.Zones)))
	case s.Image == "" || strings.ContainsFunc(s.Image, unicode.IsSpace):
		return fmt.Errorf("--image is %q, which is not the name of an image", s.Image)
	case !regexp.MustCompile(`^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])$`).MatchString(s.Size):
		return fmt.Errorf("--size is %q, and must be a size such as 1Gi or 500M", s.Size)
	}
	return s.check()
}

var objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$`)

func notAName(flag, value string) error {
	return fmt.Errorf("--%s is %q, which is not a Kubernetes name", flag, value)
}

func (s Spec) tooMany(nodes int) error {
	return ui.WithHint(fmt.Errorf("that is %d nodes, and this command takes up to %d", nodes, s.MostPods),
		"choose some with --node or --zone; locktrial check takes many more")
}
