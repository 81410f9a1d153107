package inject

import (
	"strings"
	"testing"
	"time"

	"locktrial/internal/target"
	"locktrial/results"
)

func TestHooks(t *testing.T) {
	subject := Subject{Holder: target.Target{Host: "a"}, Mount: results.Host{Source: "[2001:db8::1]:/srv"}}
	for name, c := range map[string]struct {
		kind               results.FaultKind
		hooks              Hooks
		timeout            time.Duration
		method, said, fail string
	}{
		"the holder": {results.HostCrash, Hooks{"crash-host": `test "$LOCKTRIAL_HOST" = a`, "restore-host": "true"}, time.Minute, "hook", "", ""},
		"the server": {results.ServerCrash, Hooks{"crash-server": `test "$LOCKTRIAL_HOST" = 2001:db8::1`}, time.Minute, "guided", "", ""},
		"a person":   {results.HostCrash, Hooks{}, time.Minute, "guided", ">>> cut the power of a now, and leave it off", ""},
		"a failure":  {results.Partition, Hooks{"cut": "echo hunter2; exit 4", "heal": "true"}, time.Minute, "hook", "the cut hook said: hunter2", "the cut hook failed: exit status 4"},
		"no end":     {results.Partition, Hooks{"cut": "sleep 600 | cat", "heal": "true"}, 50 * time.Millisecond, "hook", "", "the cut hook did not end within 50ms"},
	} {
		if err := c.hooks.Complete([]results.FaultKind{c.kind}, true); err != nil {
			t.Fatal(err)
		}
		var said strings.Builder
		injector := c.hooks.Injector(c.kind, subject, c.timeout, func(text string) { said.WriteString(text) })
		failure := ""
		if err := injector.Break(t.Context()); err != nil {
			failure = err.Error()
		}
		if injector.Method != c.method || said.String() != c.said || failure != c.fail {
			t.Errorf("%s: by %s, said %q, failed with %q", name, injector.Method, said.String(), failure)
		}
	}
}
