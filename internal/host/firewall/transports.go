package firewall

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
)

// transports is what the kernel says about the clients' paths to their servers, beyond the mount table.
type transports struct {
	mountstats string
	// switches has the addresses of each RPC transport switch: the paths that share one mount's requests.
	switches [][]netip.Addr
	// cephClusters has the addresses of each kernel client's monitors, metadata servers and OSDs.
	cephClusters [][]netip.Addr
	// named has the addresses to which the name of an SMB server leads now.
	named []netip.Addr
}

func readTransports() transports {
	t := transports{mountstats: proc.Text(proc.MountStatsPath)}
	dirs, _ := filepath.Glob("/sys/kernel/sunrpc/xprt-switches/*") // since Linux 5.14
	for _, dir := range dirs {
		files, _ := filepath.Glob(dir + "/xprt-*/dstaddr")
		var addresses []netip.Addr
		for _, file := range files {
			addresses = appendAddress(addresses, proc.Text(file))
		}
		t.switches = append(t.switches, addresses)
	}
	dirs, _ = filepath.Glob("/sys/kernel/debug/ceph/*.client*")
	for _, dir := range dirs {
		t.cephClusters = append(t.cephClusters, cephAddresses(proc.Text(dir+"/monmap")+proc.Text(dir+"/mdsmap")+proc.Text(dir+"/osdmap")))
	}
	return t
}

// withAddressesOf adds those of an SMB server, whose client looks the name up again each time that it reconnects:
// see fs/smb/client/connect.c. A name that leads nowhere leaves the client at the address that it has.
func (t transports) withAddressesOf(mount *mountinfo.Info, lookUp func(name string) ([]string, error)) transports {
	if facts := proc.FactsOf(mount); hostinfo.SMB(facts) {
		addresses, _ := lookUp(hostinfo.ServerName(facts))
		for _, address := range addresses {
			t.named = appendAddress(t.named, address)
		}
	}
	return t
}

func lookUp(name string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return net.DefaultResolver.LookupHost(ctx, name)
}

// cephAddress matches the kernel's form of an address, as in (1)192.0.2.1:6789 and (2)[2001:db8::1]:6800.
var cephAddress = regexp.MustCompile(`\)\[?([[:xdigit:].:]+?)\]?:\d+\s`)

func cephAddresses(maps string) (addresses []netip.Addr) {
	for _, found := range cephAddress.FindAllStringSubmatch(maps+"\n", -1) {
		addresses = appendAddress(addresses, found[1])
	}
	return addresses
}

// glusterSockets returns the connections of a mount's client, which keeps one to every brick.
func glusterSockets(mount *mountinfo.Info) []tcpSocket {
	pid, _ := proc.GlusterClient(mount)
	client, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	open, _ := client.FileDescriptorTargets() // without root there are none, and so no server to cut
	sockets, _ := tcpSockets()
	return slices.DeleteFunc(sockets, func(socket tcpSocket) bool { return !slices.Contains(open, socket.link()) })
}

func appendAddress(addresses []netip.Addr, text string) []netip.Addr {
	if address, err := netip.ParseAddr(text); err == nil && !address.IsUnspecified() {
		return distinct.Append(addresses, address.WithZone("").Unmap())
	}
	return addresses
}

// serversOf returns every address at which a mount reaches its server. With session trunking there
// are more than the one in its options (RFC 8881, section 2.10.5).
func (t transports) serversOf(mount *mountinfo.Info) (servers []netip.Addr) {
	facts := proc.FactsOf(mount)
	protocol, _ := facts.Option("proto")
	if _, direct := facts.Option("rdma"); direct || strings.HasPrefix(protocol, "rdma") {
		return nil // RDMA bypasses the firewall
	}
	if hostinfo.GlusterFS(facts) {
		for _, socket := range glusterSockets(mount) {
			servers = distinct.Append(servers, socket.Server.Addr())
		}
	}
	for _, cluster := range t.cephClusters {
		monitors := hostinfo.Servers(facts)
		if mount.FSType == "ceph" && slices.ContainsFunc(cluster, func(address netip.Addr) bool { return slices.Contains(monitors, address.String()) }) {
			servers = distinct.Append(servers, cluster...)
		}
	}
	for _, option := range []string{"addr", "mountaddr"} {
		value, _ := facts.Option(option)
		servers = appendAddress(servers, value)
	}
	for _, addresses := range t.switches {
		if len(servers) > 0 && strings.HasPrefix(mount.FSType, "nfs") && slices.Contains(addresses, servers[0]) {
			servers = distinct.Append(servers, addresses...)
		}
	}
	return servers
}

// unlistedPaths names the feature, if any, by which a mount can use addresses that serversOf does not know.
func (t transports) unlistedPaths(mount *mountinfo.Info) string {
	facts := proc.FactsOf(mount)
	stats, _ := proc.NFSStats(t.mountstats, mount.Mountpoint)
	if _, on := facts.Option("multichannel"); on {
		return "SMB multichannel"
	} else if _, on := facts.Option("witness"); on {
		return "the SMB witness service"
	} else if strings.Contains(stats, "pnfs=LAYOUT") {
		return "pNFS"
	} else if _, on := facts.Option("max_connect"); on && len(t.switches) == 0 {
		return "NFS trunking"
	} else if hostinfo.MooseFS(facts) {
		return "MooseFS's chunk servers"
	} else if hostinfo.CephFS(facts) && len(t.serversOf(mount)) == 0 {
		return "Ceph's OSDs, which only the kernel's client lists, in debugfs"
	}
	return ""
}

// Connections lists this host's connections to a mount's servers.
func Connections(mount *mountinfo.Info) (protocol.Connections, error) {
	t := readTransports()
	stats, _ := proc.NFSStats(t.mountstats, mount.Mountpoint)
	sockets, err := tcpSockets()
	listed := protocol.Connections{Listed: err == nil, LeaseValid: strings.Contains(stats, "lease_expired=0")}
	servers := t.serversOf(mount)
	listed.ToServers = len(servers) > 0
	for _, socket := range sockets {
		if address := socket.Server.Addr(); slices.Contains(servers, address) || len(servers) == 0 && !address.IsLoopback() {
			listed.Open = append(listed.Open, socket.Connection)
		}
	}
	return listed, err
}

type tcpSocket struct {
	protocol.Connection
	localPort uint16
}

// link is what /proc shows for a descriptor of the socket.
func (s tcpSocket) link() string { return fmt.Sprintf("socket:[%d]", s.Socket) }

// tcpSockets lists the established connections, but those of ssh.
func tcpSockets() (established []tcpSocket, err error) {
	table, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	sockets, err := table.NetTCP() //nolint:staticcheck // seldom read; the netlink that it advises would be a dependency for nothing
	sockets6, _ := table.NetTCP6() //nolint:staticcheck // likewise; and there may be no IPv6
	for _, socket := range append(sockets, sockets6...) {
		if remote, _ := netip.AddrFromSlice(socket.RemAddr); socket.St == unix.BPF_TCP_ESTABLISHED && socket.LocalPort != protocol.SSHPort && socket.RemPort != protocol.SSHPort {
			server := netip.AddrPortFrom(remote.Unmap(), uint16(socket.RemPort))
			established = append(established, tcpSocket{protocol.Connection{Server: server, Socket: socket.Inode}, uint16(socket.LocalPort)})
		}
	}
	return established, err
}
