package fault

import (
	"strings"
	"testing"
	"time"

	"locktrial/results"
)

type factsOnly struct {
	Host
	facts results.Host
}

func (h factsOnly) Facts() results.Host { return h.facts }

func TestAFaultIsRefusedWhereItWouldProveNothingOrKillTheRun(t *testing.T) {
	on := func(bootID string) Host { return factsOnly{facts: results.Host{BootID: bootID}} }
	for want, site := range map[string]Site{
		"share one":    {Holder: on("1"), Standby: on("1")},
		"this machine": {Holder: on("1"), Standby: on("2"), Coordinator: results.Host{BootID: "1"}},
	} {
		if _, err := Find(results.HostCrash).Prepare(t.Context(), site); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHooks(t *testing.T) {
	holder := factsOnly{facts: results.Host{BootID: "1", Source: "[2001:db8::1]:/srv"}}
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
		injector, err := Find(c.kind).Prepare(t.Context(), Site{
			Holder: holder, Standby: factsOnly{facts: results.Host{BootID: "2"}}, HolderAddress: "a",
			Hooks: c.hooks, Timeout: c.timeout, Say: func(text string) { said.WriteString(text) },
		})
		if err != nil {
			t.Fatal(err)
		}
		failure := ""
		if err := injector.Make(t.Context()); err != nil {
			failure = err.Error()
		}
		if injector.Method != c.method || said.String() != c.said || failure != c.fail {
			t.Errorf("%s: by %s, said %q, failed with %q", name, injector.Method, said.String(), failure)
		}
	}
}

func TestHalfAFenceIsRefused(t *testing.T) {
	for want, hooks := range map[string]Hooks{
		"needs both":         {FenceHook: "true"},
		"both of the hooks":  {UnfenceHook: "true"},
		"a fence needs":      {FreeLocksHook: "true"},
		"must be a command:": {FenceHook: askPerson, UnfenceHook: "true"},
	} {
		if err := hooks.Complete(nil, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", hooks, err)
		}
	}
}
