package kube

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"locktrial/internal/ui"
)

const (
	hostLabel = "kubernetes.io/hostname"
	zoneLabel = "topology.kubernetes.io/zone"
	nameField = "metadata.name"
)

// Placement says which nodes get a pod. By default the scheduler picks two.
type Placement struct {
	// Nodes get a pod each, and are the hosts in this order.
	Nodes []string
	// AllNodes gives a pod to every node whose taints are tolerated.
	AllNodes bool
	// Zones narrow AllNodes. Otherwise each gets one pod, or two if it is the only one.
	Zones       []string
	Tolerations []Toleration
}

// Toleration lets pods run on a node with a taint. Without a key it matches every taint.
type Toleration struct {
	Key      string `json:"key,omitempty"`
	Operator string `json:"operator"`
	Value    string `json:"value,omitempty"`
	Effect   string `json:"effect,omitempty"`
}

var taint = regexp.MustCompile(`^([\w./-]+)(=[\w.-]*)?(?::(NoSchedule|PreferNoSchedule|NoExecute))?$`)

// ParseToleration reads a taint as kubectl writes it, KEY[=VALUE][:EFFECT], or * for all.
func ParseToleration(text string) (Toleration, error) {
	parts := taint.FindStringSubmatch(text)
	switch {
	case text == "*":
		return Toleration{Operator: "Exists"}, nil
	case parts == nil:
		return Toleration{}, ui.WithHint(fmt.Errorf("--toleration is %q, and must be KEY[=VALUE][:EFFECT], or * for all", text),
			"the effects are NoSchedule, PreferNoSchedule and NoExecute; kubectl describe node shows a node's taints")
	case parts[2] == "":
		return Toleration{Key: parts[1], Operator: "Exists", Effect: parts[3]}, nil
	}
	return Toleration{Key: parts[1], Operator: "Equal", Value: parts[2][1:], Effect: parts[3]}, nil
}

func (p Placement) check() error {
	if len(p.Nodes) > 0 && (p.AllNodes || len(p.Zones) > 0) {
		return errors.New("--node names the nodes, so it takes neither --all-nodes nor --zone")
	}
	labelValue := regexp.MustCompile(`^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)
	for _, given := range []struct {
		flag   string
		values []string
		valid  *regexp.Regexp
	}{{"node", p.Nodes, objectName}, {"zone", p.Zones, labelValue}} {
		for i, value := range given.values {
			if !given.valid.MatchString(value) {
				return notAName(given.flag, value)
			} else if slices.Contains(given.values[:i], value) {
				return fmt.Errorf("--%s names %s twice", given.flag, value)
			}
		}
	}
	return nil
}

// onEachNode reports whether a DaemonSet makes the pods. It finds the nodes with the rights of one namespace, which
// are not enough to list them.
func (p Placement) onEachNode() bool { return p.AllNodes || len(p.Nodes) > 0 }

// podCount is for the pods that the scheduler places.
func (p Placement) podCount() int { return max(2, len(p.Zones)) }

func (p Placement) affinity(run string, architectures []string) (a affinity) {
	var term nodeTerm
	// Where each node counts, one of another architecture must show as a host that could not be tested.
	if !p.onEachNode() {
		term.Labels = []expression{{"kubernetes.io/arch", "In", architectures}}
		apart := hostLabel
		if len(p.Zones) > 1 {
			apart = zoneLabel
		}
		a.PodAntiAffinity.Required = []affinityTerm{{apart, selector{labels{runLabel: run}}}}
	}
	if len(p.Zones) > 0 {
		term.Labels = append(term.Labels, expression{zoneLabel, "In", p.Zones})
	}
	terms := &a.NodeAffinity.Required.Terms
	if len(term.Labels) > 0 {
		*terms = []nodeTerm{term}
	}
	// A field takes only one value, so each node needs a term.
	for _, node := range p.Nodes {
		*terms = append(*terms, nodeTerm{Fields: []expression{{nameField, "In", []string{node}}}})
	}
	return a
}

// tolerations gives a node that is down or cut off a pod too, or it would be left out without a word.
func (p Placement) tolerations() []Toleration {
	all := slices.Clone(p.Tolerations)
	for _, trouble := range []string{"not-ready", "unreachable", "network-unavailable"} {
		if p.onEachNode() {
			all = append(all, Toleration{Key: "node.kubernetes.io/" + trouble, Operator: "Exists"})
		}
	}
	return all
}

// wanted words the nodes that the scheduler must find.
func (p Placement) wanted(architectures []string) string {
	kind := "with Linux on " + strings.Join(architectures, " or ")
	switch len(p.Zones) {
	case 0:
		return "two nodes " + kind
	case 1:
		return fmt.Sprintf("two nodes %s in the zone %s", kind, p.Zones[0])
	}
	return fmt.Sprintf("nodes %s in all of the zones %s", kind, ui.List(p.Zones))
}

// node returns where a pod runs, or else the node that its DaemonSet has made it for.
func (p pod) node() string {
	for _, term := range p.Spec.Affinity.NodeAffinity.Required.Terms {
		if p.Spec.NodeName == "" && len(term.Fields) == 1 && len(term.Fields[0].Values) == 1 {
			return term.Fields[0].Values[0]
		}
	}
	return p.Spec.NodeName
}
