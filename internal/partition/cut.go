// Package partition cuts a host off from its file server with an nftables table of our own. The cut
// lasts only while it is renewed, so the host heals itself even if every process of ours is killed.
package partition

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Lifetime is how long the kernel keeps a cut that is not renewed.
const Lifetime = 20 * time.Second

const tablePrefix = "locktrial_"

// Cut is a planned partition.
type Cut struct {
	Name    string       // of the table
	Servers []netip.Addr `json:",omitempty"`
	// Mounts lists every mount point that loses its server.
	Mounts []string `json:",omitempty"`
	// Spared are the TCP connections that processes, rather than the kernel, have with the server.
	// The control channel is one of them, if the server is the coordinator or a jump host.
	Spared []Ports `json:",omitempty"`
}

// Ports identifies a TCP connection with the server.
type Ports struct{ Local, Remote uint16 }

// TableName returns the name of a run's table. It carries the deadline, for whoever cleans up.
func TableName(id string, deadline time.Time) string {
	return fmt.Sprintf("%s%s_%d", tablePrefix, id, deadline.Unix())
}

// ParseTableName is the inverse of TableName.
func ParseTableName(name string) (id string, deadline time.Time, ours bool) {
	rest, ours := strings.CutPrefix(name, tablePrefix)
	id, seconds, _ := strings.Cut(rest, "_")
	unix, err := strconv.ParseInt(seconds, 10, 64)
	ours = ours && err == nil && id != "" && strings.Trim(id, "0123456789abcdef") == ""
	return id, time.Unix(unix, 0), ours
}

// Rules returns the nft script that makes or renews the cut, in one transaction.
func (c Cut) Rules() string {
	var sets, in, out strings.Builder
	for _, ports := range c.Spared {
		fmt.Fprintf(&in, "\t\ttcp sport %d tcp dport %d accept\n", ports.Remote, ports.Local)
		fmt.Fprintf(&out, "\t\ttcp sport %d tcp dport %d accept\n", ports.Local, ports.Remote)
	}
	for i, server := range c.Servers {
		protocol, kind := "ip", "ipv4_addr"
		if server.Is6() {
			protocol, kind = "ip6", "ipv6_addr"
		}
		fmt.Fprintf(&sets, "\tset server%d { type %s; flags timeout; elements = { %s timeout %ds } }\n", i, kind, server, int(Lifetime.Seconds()))
		fmt.Fprintf(&in, "\t\t%s saddr @server%d drop\n", protocol, i)
		fmt.Fprintf(&out, "\t\t%s daddr @server%d drop\n", protocol, i)
	}
	// ssh is never storage, and a new login may be needed to clean up. Without neighbour discovery,
	// IPv6 would lose the spared connections too.
	chain := func(hook, rules string) string {
		return fmt.Sprintf("\tchain %s {\n\t\ttype filter hook %[1]s priority -300; policy accept;\n"+
			"\t\ttcp sport %d accept\n\t\ttcp dport %[2]d accept\n\t\ticmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept\n%s\t}\n", hook, sshPort, rules)
	}
	return removal(c.Name) + "table inet " + c.Name + " {\n" + sets.String() + chain("input", in.String()) + chain("output", out.String()) + "}\n"
}

const sshPort = 22

// removal deletes a table whether or not it exists.
func removal(name string) string {
	return "add table inet " + name + "\ndelete table inet " + name + "\n"
}
