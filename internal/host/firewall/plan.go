package firewall

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
	"locktrial/results"
)

const useHooks = protocol.UseHooks

// Plan plans a cut from a mount's server, and changes nothing. It refuses where a cut could harm
// more than the test. It completes the name and the loss that are asked for. Paths are
// files that must stay reachable, besides this binary. underTest picks the files whose locks the cut is meant to break.
func Plan(asked protocol.Cut, mount *mountinfo.Info, mounts []*mountinfo.Info, paths []string, underTest func(proc.File) bool) (protocol.Cut, error) {
	self, err := os.Executable()
	if err != nil {
		return protocol.Cut{}, err
	}
	cut, affected, err := readTransports().withAddressesOf(mount, lookUp).plan(mount, mounts, append(paths, self))
	if err != nil {
		return protocol.Cut{}, err
	}
	if err := refuseLocalServer(cut.Servers); err != nil {
		return protocol.Cut{}, err
	}
	if err := refuseOtherLocks(affected, underTest); err != nil {
		return protocol.Cut{}, err
	}
	if cut.Spared, err = processConnections(cut.Servers, affected); err != nil {
		return protocol.Cut{}, fmt.Errorf("looking for the control channel: %w", err)
	}
	cut.Name, cut.LossPercent = asked.Name, asked.LossPercent
	if _, err = nft(cut.Rules(), "--check", "-f", "-"); err != nil && cut.LossPercent > 0 && strings.Contains(err.Error(), "numgen") {
		err = ui.WithHint(err, "dropping packets at random needs the kernel module nft_numgen, and before Linux 6.2 nft_objref; without them, use hooks")
	}
	return cut, err
}

// plan finds the servers to block, and the mounts that this affects.
func (t transports) plan(mount *mountinfo.Info, mounts []*mountinfo.Info, paths []string) (cut protocol.Cut, affected []*mountinfo.Info, err error) {
	if hostinfo.Cluster(results.Host{FSType: mount.FSType}) {
		return cut, nil, ui.WithHint(fmt.Errorf("on %s a partition could get a node fenced", mount.FSType),
			"rehearse --fault host-crash instead; or, on a cluster that may lose a node, "+useHooks)
	}
	if feature := t.unlistedPaths(mount); feature != "" {
		return cut, nil, ui.WithHint(fmt.Errorf("the mount at %s uses %s, so it can reach the storage at addresses that are not known here", mount.Mountpoint, feature), useHooks)
	}
	if cut.Servers = t.serversOf(mount); len(cut.Servers) == 0 {
		return cut, nil, ui.WithHint(fmt.Errorf("the %s mount at %s names no server address that a firewall could cut", mount.FSType, mount.Mountpoint), useHooks)
	}
	cut.Servers = distinct.Append(cut.Servers, t.named...)
	for _, other := range mounts {
		if slices.ContainsFunc(t.serversOf(other), func(server netip.Addr) bool { return slices.Contains(cut.Servers, server) }) {
			affected, cut.Mounts = append(affected, other), append(cut.Mounts, other.Mountpoint)
		}
	}
	for _, path := range paths {
		if holder := proc.MountOf(mounts, path); slices.Contains(affected, holder) {
			return cut, nil, ui.WithHint(fmt.Errorf("%s is on %s, which would be cut off too", path, holder.Mountpoint),
				"keep locktrial and --out on a local disk")
		}
	}
	return cut, affected, nil
}

func refuseLocalServer(servers []netip.Addr) error {
	own, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	for _, server := range servers {
		isServer := func(address net.Addr) bool { return strings.HasPrefix(address.String(), server.String()+"/") }
		if server.IsLoopback() || slices.ContainsFunc(own, isServer) {
			return ui.WithHint(fmt.Errorf("the server's address, %s, is this host's own", server),
				"make another client the first target; or, behind a local tunnel, "+useHooks)
		}
	}
	return nil
}

// refuseOtherLocks fails if any process has a lock on the mounts that is not under test. Our workers hold none at this point.
func refuseOtherLocks(affected []*mountinfo.Info, underTest func(proc.File) bool) error {
	mountOf := func(file proc.File) int {
		return slices.IndexFunc(affected, func(mount *mountinfo.Info) bool { return file.Device == proc.DeviceOf(mount) })
	}
	atRisk := func(file proc.File) bool { return mountOf(file) >= 0 && !underTest(file) }
	locks, err := proc.StableLocks(atRisk)
	for _, lock := range locks {
		if !atRisk(lock.File) {
			continue
		}
		holder := "a process"
		if lock.PID > 0 {
			holder = fmt.Sprint("process ", lock.PID)
		}
		return ui.WithHint(fmt.Errorf("%s holds a lock on %s, and could lose it", holder, affected[mountOf(lock.File)].Mountpoint),
			"stop it first, or make an idle host the first target; locktrial inspect names the holders")
	}
	return err
}

// processConnections returns those that processes have with the servers, but for the FUSE clients of the affected mounts.
func processConnections(servers []netip.Addr, affected []*mountinfo.Info) (spared []protocol.Ports, err error) {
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
	for _, mount := range affected {
		if hostinfo.GlusterFS(proc.FactsOf(mount)) {
			for _, socket := range glusterSockets(mount) {
				delete(open, socket.link())
			}
		}
	}
	sockets, err := tcpSockets()
	for _, socket := range sockets {
		if slices.Contains(servers, socket.Server.Addr()) && open[socket.link()] {
			spared = append(spared, protocol.Ports{Local: socket.localPort, Remote: socket.Server.Port()})
		}
	}
	return spared, err
}
