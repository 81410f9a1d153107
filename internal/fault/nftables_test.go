package fault

import (
	"context"
	"net/netip"
	"testing"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// connectedHost takes any cut, and keeps its connections.
type connectedHost struct {
	Host
	connections protocol.Connections
}

func (h connectedHost) Ask(context.Context, protocol.AgentRequest) (protocol.AgentReply, error) {
	return protocol.AgentReply{Connections: h.connections}, nil
}

func (connectedHost) ExitMessage() (string, time.Duration) { return "", 0 }

func (connectedHost) Silence() time.Duration { return 0 }

func (connectedHost) Dir() call.DirInfo { return call.DirInfo{} }

func (connectedHost) Facts() results.Host { return results.Host{Name: "a"} }

func TestACutKnowsWhenItsHostReachesAnotherAddress(t *testing.T) {
	for server, bypassed := range map[string]bool{"192.0.2.10:445": false, "192.0.2.11:445": true} {
		open := []protocol.Connection{{Server: netip.MustParseAddrPort(server)}}
		holder := connectedHost{connections: protocol.Connections{Listed: true, ToServers: true, Open: open}}
		cut := firewallCut(holder, protocol.Cut{Servers: []netip.Addr{netip.MustParseAddr("192.0.2.10")}})
		if cut.Make(t.Context()) != nil || cut.Undo(t.Context()) != nil || (cut.Bypass() != "") != bypassed {
			t.Errorf("with a connection to %s it says %q", server, cut.Bypass())
		}
	}
}
