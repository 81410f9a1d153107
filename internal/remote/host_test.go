package remote

import (
	"log"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/host/agent"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
)

func TestMain(m *testing.M) {
	if role, found := agent.Role(os.Args); !found {
		m.Run()
	} else if err := role(); err != nil {
		log.Fatal(err)
	}
}

func TestRequestsToADyingWorkerDoNotEndTheAgent(t *testing.T) {
	h, err := Connect(t.Context(), transport.Dialer{Timeout: time.Minute}, target.Target{Name: "a", Path: t.TempDir()}, "")
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	for range 10 {
		w, err := h.spawn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		<-w.Start(call.Request{Op: call.Ping})
		if err := unix.Kill(w.PID(), unix.SIGKILL); err != nil {
			t.Fatal(err)
		}
		for w.life.Err() == nil && h.Health().Err() == nil {
			w.Start(call.Request{Op: call.Ping})
		}
	}
	if _, err := h.Ask(t.Context(), protocol.AgentRequest{Op: protocol.Ping}); err != nil {
		t.Error(err)
	}
}
