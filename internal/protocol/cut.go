package protocol

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// CutLifetime is how long the kernel keeps a cut that is not renewed.
const CutLifetime = 20 * time.Second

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
	// LossPercent, if set, is the share of packets that is dropped, at random, instead of all.
	LossPercent int `json:",omitempty"`
	// Dropped, in the answer to a renewal of such a cut, counts the packets dropped since the one before.
	Dropped int64 `json:",omitempty"`
}

// DropCounter is the nft counter of a cut with a LossPercent.
const DropCounter = "lost"

// UseHooks ends the hint of a refusal that hooks would get round. The coordinator adds their names.
const UseHooks = "make and undo the fault yourself"

// Ports identifies a TCP connection with the server.
type Ports struct{ Local, Remote uint16 }

// Connections is the state of a host's paths to a mount's servers.
type Connections struct {
	// Listed tells an empty list from no answer.
	Listed bool
	// Open has the established TCP connections, but those of ssh. Where the mount names no server, it has those to any host.
	Open []Connection `json:",omitempty"`
	// ToServers says that the mount names its servers, so that Open has no others.
	ToServers bool `json:",omitempty"`
	// LeaseValid says that an NFSv4 client has renewed its lease in time.
	LeaseValid bool `json:",omitempty"`
}

// Connection identifies a TCP connection by its socket's inode, since NFS reconnects from the same port.
type Connection struct {
	Server netip.AddrPort
	Socket uint64
}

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
	drop := "drop"
	if c.LossPercent > 0 {
		fmt.Fprintf(&sets, "\tcounter %s { }\n", DropCounter)
		drop = fmt.Sprintf("numgen random mod 100 < %d counter name %s drop", c.LossPercent, DropCounter)
	}
	for _, ports := range c.Spared {
		fmt.Fprintf(&in, "\t\ttcp sport %d tcp dport %d accept\n", ports.Remote, ports.Local)
		fmt.Fprintf(&out, "\t\ttcp sport %d tcp dport %d accept\n", ports.Local, ports.Remote)
	}
	for i, server := range c.Servers {
		protocol, kind := "ip", "ipv4_addr"
		if server.Is6() {
			protocol, kind = "ip6", "ipv6_addr"
		}
		fmt.Fprintf(&sets, "\tset server%d { type %s; flags timeout; elements = { %s timeout %ds } }\n", i, kind, server, int(CutLifetime.Seconds()))
		fmt.Fprintf(&in, "\t\t%s saddr @server%d %s\n", protocol, i, drop)
		fmt.Fprintf(&out, "\t\t%s daddr @server%d %s\n", protocol, i, drop)
	}
	// ssh is never storage, and a new login may be needed to clean up. Without neighbour discovery,
	// IPv6 would lose the spared connections too.
	chain := func(hook, rules string) string {
		return fmt.Sprintf("\tchain %s {\n\t\ttype filter hook %[1]s priority -300; policy accept;\n"+
			"\t\ttcp sport %d accept\n\t\ttcp dport %[2]d accept\n\t\ticmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept\n%s\t}\n", hook, SSHPort, rules)
	}
	return DeleteTable(c.Name) + "table inet " + c.Name + " {\n" + sets.String() + chain("input", in.String()) + chain("output", out.String()) + "}\n"
}

// SSHPort is never cut.
const SSHPort = 22

// DeleteTable deletes a table whether or not it exists.
func DeleteTable(name string) string {
	return "add table inet " + name + "\ndelete table inet " + name + "\n"
}
