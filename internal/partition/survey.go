package partition

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"

	"locktrial/internal/advice"
	"locktrial/internal/fskind"
	"locktrial/internal/hostfacts"
	"locktrial/internal/proc"
	"locktrial/results"
)

const useHooks = "cut and heal the path yourself, with --hook cut=COMMAND --hook heal=COMMAND"

// Survey plans a cut from a mount's server, and changes nothing. It refuses where a cut could harm
// more than the test. Paths are files that must stay reachable, besides this binary.
func Survey(name string, mount *mountinfo.Info, mounts []*mountinfo.Info, paths []string) (Cut, error) {
	self, err := os.Executable()
	if err != nil {
		return Cut{}, err
	}
	cut, affected, err := plan(mount, mounts, append(paths, self))
	if err != nil {
		return Cut{}, err
	}
	if err := refuseLocalServer(cut.Servers); err != nil {
		return Cut{}, err
	}
	if err := refuseOtherLocks(affected); err != nil {
		return Cut{}, err
	}
	if cut.Spared, err = processConnections(cut.Servers); err != nil {
		return Cut{}, fmt.Errorf("looking for the control channel: %w", err)
	}
	cut.Name = name
	_, err = nft(cut.Rules(), "--check", "-f", "-")
	return cut, err
}

// plan is the part of a survey that follows from the mount table.
func plan(mount *mountinfo.Info, mounts []*mountinfo.Info, paths []string) (cut Cut, affected []*mountinfo.Info, err error) {
	if fskind.Cluster(results.Host{FSType: mount.FSType}) {
		return cut, nil, advice.With(fmt.Errorf("on %s a partition could get a node fenced", mount.FSType),
			"rehearse --fault host-crash instead; or, on a cluster that may lose a node, "+useHooks)
	}
	if cut.Servers = serversOf(mount); len(cut.Servers) == 0 {
		return cut, nil, advice.With(fmt.Errorf("the %s mount at %s names no server address that a firewall could cut", mount.FSType, mount.Mountpoint), useHooks)
	}
	for _, other := range mounts {
		if slices.ContainsFunc(serversOf(other), func(server netip.Addr) bool { return slices.Contains(cut.Servers, server) }) {
			affected, cut.Mounts = append(affected, other), append(cut.Mounts, other.Mountpoint)
		}
	}
	for _, path := range paths {
		if holder := hostfacts.MountOf(mounts, path); slices.Contains(affected, holder) {
			return cut, nil, advice.With(fmt.Errorf("%s is on %s, which would be cut off too", path, holder.Mountpoint),
				"keep locktrial and --out on a local disk")
		}
	}
	return cut, affected, nil
}

func serversOf(mount *mountinfo.Info) (servers []netip.Addr) {
	facts := results.Host{Options: hostfacts.Options(mount)}
	protocol, _ := facts.Option("proto")
	if _, direct := facts.Option("rdma"); direct || strings.HasPrefix(protocol, "rdma") {
		return nil // RDMA goes round the firewall
	}
	for _, option := range []string{"addr", "mountaddr"} {
		value, _ := facts.Option(option)
		if server, err := netip.ParseAddr(value); err == nil && !server.IsUnspecified() {
			servers = append(servers, server.WithZone("").Unmap())
		}
	}
	return slices.Compact(servers)
}

func refuseLocalServer(servers []netip.Addr) error {
	own, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	for _, server := range servers {
		isServer := func(address net.Addr) bool { return strings.HasPrefix(address.String(), server.String()+"/") }
		if server.IsLoopback() || slices.ContainsFunc(own, isServer) {
			return advice.With(fmt.Errorf("the server's address, %s, is this host's own", server),
				"make another client the first target; or, behind a local tunnel, "+useHooks)
		}
	}
	return nil
}

// refuseOtherLocks is called while our workers hold no lock.
func refuseOtherLocks(affected []*mountinfo.Info) error {
	locks, err := proc.Locks()
	for _, lock := range locks {
		for _, mount := range affected {
			if lock.File.Device != proc.DeviceOf(mount) {
				continue
			}
			holder := "a process"
			if lock.PID > 0 {
				holder = fmt.Sprint("process ", lock.PID)
			}
			return advice.With(fmt.Errorf("%s holds a lock on %s, and could lose it", holder, mount.Mountpoint),
				"stop it first, or make an idle host the first target; locktrial inspect names the holders")
		}
	}
	return err
}

func processConnections(servers []netip.Addr) (spared []Ports, err error) {
	table, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	processes, err := table.AllProcs()
	if err != nil {
		return nil, err
	}
	open := map[string]bool{}
	for _, process := range processes {
		targets, _ := process.FileDescriptorTargets() // it may have exited
		for _, target := range targets {
			open[target] = true
		}
	}
	sockets, err := table.NetTCP() //nolint:staticcheck // read once; the netlink that it advises would be a dependency for nothing
	if err != nil {
		return nil, err
	}
	sockets6, _ := table.NetTCP6() //nolint:staticcheck // likewise; and there may be no IPv6
	for _, socket := range append(sockets, sockets6...) {
		remote, _ := netip.AddrFromSlice(socket.RemAddr)
		ports := Ports{uint16(socket.LocalPort), uint16(socket.RemPort)}
		if slices.Contains(servers, remote.Unmap()) && open[fmt.Sprintf("socket:[%d]", socket.Inode)] && ports.Local != sshPort && ports.Remote != sshPort {
			spared = append(spared, ports)
		}
	}
	return spared, nil
}
