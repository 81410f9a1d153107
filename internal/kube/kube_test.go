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
