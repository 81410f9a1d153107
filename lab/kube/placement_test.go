//go:build lab

package kube_test

import (
	"strings"
	"testing"

	"locktrial/lab/harness"
)

// expectNodes checks the nodes of the saved run's hosts, in their order.
func (tr *trial) expectNodes(t *testing.T, want string) {
	t.Helper()
	var nodes []string
	for _, host := range tr.saved(t).Hosts {
		nodes = append(nodes, host.Node)
	}
	if got := strings.Join(nodes, ", "); got != want {
		t.Errorf("the nodes are %q, want %q", got, want)
	}
}

func TestTheChoiceOfNodes(t *testing.T) {
	harness.OnlyInFull(t)
	admin(t, "", "label", "node", "node1", "topology.kubernetes.io/zone=east")
	admin(t, "", "label", "node", "node2", "topology.kubernetes.io/zone=west")
	admin(t, "", "taint", "node", "node2", "db=mq:NoSchedule")
	t.Cleanup(func() { admin(t, "", "taint", "node", "node2", "db-") })
	const tolerant, quick = " --toleration db=mq:NoSchedule", " --for flock-cron:locking --race-time 100ms"
	for name, c := range map[string]struct {
		command, flags, volumeOn string
		nodes                    string
		says                     []string
	}{
		"all":           {"check", "--all-nodes" + tolerant, bothNodes, bothNodes, []string{"2 nodes got a pod", "ONE HOST ONLY"}},
		"tainted":       {"check", "--all-nodes", bothNodes, "node1", []string{"1 node got a pod", "--toleration"}},
		"one-zone":      {"check", "--all-nodes --zone west" + tolerant, bothNodes, "node2", nil},
		"no-such-node":  {"check", "--node node1,node2,node3" + tolerant, bothNodes, "", []string{"node3", "it got no pod"}},
		"cannot-mount":  {"check", "--all-nodes --start-timeout 20s" + tolerant, "node1", "", []string{"node2", "its pod did not start: FailedScheduling"}},
		"named":         {"qualify", "--node node2,node1" + tolerant + quick, bothNodes, "node2, node1", []string{"UNDECIDED"}},
		"zones":         {"qualify", "--zone east,west" + tolerant + quick, bothNodes, bothNodes, []string{"UNDECIDED"}},
		"no-toleration": {"qualify", "--start-timeout 8s" + quick, bothNodes, "", []string{"untolerated taint", "add --toleration"}},
	} {
		t.Run(name, func(t *testing.T) {
			mustLeaveAllAsItWas(t)
			offerVolume(t, name, c.volumeOn)
			tr := startCommand(t, c.command, "--storage-class "+name+" "+c.flags)
			tr.ends(t, 3, c.says...)
			if c.nodes != "" {
				tr.expectNodes(t, c.nodes)
			}
		})
	}
}
