package kube

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"locktrial/internal/ui"
)

func decode[Object any](t *testing.T, text string) (object Object) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestParseUser(t *testing.T) {
	for text, want := range map[string]User{"1000": {1000, 1000}, "185:0": {185, 0}, "2147483647": {1<<31 - 1, 1<<31 - 1}} {
		if got, err := ParseUser(text); got != want || err != nil {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "app", "-1", "1:", ":1", "1:2:3", "2147483648"} {
		if got, err := ParseUser(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestMostTellingEvent(t *testing.T) {
	const (
		unbound   = `{"type": "Warning", "reason": "FailedScheduling", "message": "unbound", "eventTime": "2026-01-01T00:00:01.000001Z"}`
		noNode    = `{"type": "Warning", "reason": "FailedScheduling", "message": "no node", "series": {"lastObservedTime": "2026-01-01T00:00:02.000001Z"}}`
		scheduled = `{"type": "Normal", "reason": "Scheduled", "eventTime": "2026-01-01T00:00:03.000001Z"}`
		noMount   = `{"type": "Warning", "reason": "FailedMount", "message": "denied", "lastTimestamp": "2026-01-01T00:00:04Z"}`
		pulling   = `{"type": "Normal", "reason": "Pulling", "lastTimestamp": "2026-01-01T00:00:05Z"}`
	)
	for want, events := range map[string][]string{
		"":                          nil,
		"FailedScheduling: no node": {noNode, unbound},
		"Pulling":                   {pulling, unbound, scheduled},
		"FailedMount: denied":       {unbound, scheduled, noMount, pulling},
	} {
		if got := mostRelevant(decode[[]event](t, "["+strings.Join(events, ",")+"]")).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhichPodsAreWaitedFor(t *testing.T) {
	for _, test := range []struct {
		phase, container, state string
		notRunning, hopeless    bool
	}{
		{"Running", containerName, `"running": {}`, false, false},
		{"Running", "sidecar", `"waiting": {"reason": "InvalidImageName"}`, false, false},
		{"Running", containerName, `"waiting": {"reason": "ContainerCreating"}`, true, false},
		{"Pending", containerName, `"waiting": {"reason": "ImagePullBackOff"}`, true, false},
		{"Pending", containerName, `"waiting": {"reason": "InvalidImageName"}`, true, true},
		{"Failed", containerName, `"terminated": {"reason": "StartError"}`, true, true},
		{"Succeeded", containerName, `"terminated": {"reason": "Completed"}`, true, true},
	} {
		p := decode[pod](t, `{"status": {"phase": "`+test.phase+`", "containerStatuses": [{"name": "`+test.container+`", "state": {`+test.state+`}}]}}`)
		if p.notRunning() != test.notRunning || p.cannotStart() != test.hopeless {
			t.Errorf("%+v: not running %t, hopeless %t", test, p.notRunning(), p.cannotStart())
		}
	}
}

func TestHintsFollowTheCause(t *testing.T) {
	for line, want := range map[string]string{
		`FailedCreate: violates PodSecurity "restricted:latest"`: "does not admit root",
		"FailedCreate: exceeded quota":                           "a quota or a policy",
		"ErrImagePull: not found":                                "the nodes can pull",
		`StartError: exec: "sh": executable file not found`:      "has sh",
		"FailedMount: access denied by server":                   "cannot mount",
		"Pulling":                                                "only slow",
	} {
		if got := ui.Hint(explanation{line}.asError("no start")); !strings.Contains(got, want) {
			t.Errorf("%q got the hint %q", line, got)
		}
	}
}

func TestKubectlThatIsMissing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := kubectl{timeout: time.Minute}.run(t.Context(), nil, "version")
	if err == nil || !strings.Contains(err.Error(), "not on the PATH") {
		t.Errorf("got %v", err)
	}
}

func TestWhichIDsThePodsAskFor(t *testing.T) {
	const openShift = `{"spec": {"securityContext": {"fsGroup": 1000620000}, "containers": [{"name": "locktrial", "securityContext": {"runAsUser": 1000620000}}]}}`
	for _, test := range []struct {
		spec           Spec
		admitted, want string
	}{
		{Spec{StorageClass: "nfs"}, `{}`, `"runAsUser":65534,"runAsGroup":65534,"fsGroup":65534,`},
		{Spec{Claim: "store"}, `{}`, `"runAsUser":65534,"runAsGroup":65534,`},
		{Spec{StorageClass: "nfs"}, openShift, ``},
		{Spec{StorageClass: "nfs", User: &User{1000620000, 0}}, openShift, `"runAsUser":1000620000,"runAsGroup":0,`},
	} {
		got, err := json.Marshal(test.spec.security(decode[pod](t, test.admitted).assigned()))
		if want := `{"runAsNonRoot":true,` + test.want + `"seccompProfile":{"type":"RuntimeDefault"}}`; err != nil || string(got) != want {
			t.Errorf("%+v: got %s, want %s", test.spec, got, want)
		}
	}
}

func TestNodesOfTheWrongKindAreNotWaitedFor(t *testing.T) {
	for line, want := range map[string]bool{
		"0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) didn't match pod anti-affinity rules": true,
		"0/3 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 2 Insufficient cpu":                             false,
		"TriggeredScaleUp: pod triggered scale-up": false,
	} {
		if (explanation{line}).onlyWrongNodes() != want {
			t.Errorf("%q: want %t", line, want)
		}
	}
}
