package firewall

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/protocol"
)

func TestPlan(t *testing.T) {
	mounts := []*mountinfo.Info{
		{Mountpoint: "/", FSType: "ext4"},
		{Mountpoint: "/mnt/store", FSType: "nfs4", VFSOptions: "vers=4.2,clientaddr=192.0.2.11,addr=192.0.2.10"},
		{Mountpoint: "/home", FSType: "cifs", VFSOptions: "addr=192.0.2.10"},
		{Mountpoint: "/mnt/other", FSType: "nfs", VFSOptions: "mountaddr=192.0.2.100,addr=192.0.2.100"},
		{Mountpoint: "/mnt/gfs2", FSType: "gfs2"},
		{Mountpoint: "/mnt/ocfs2", FSType: "ocfs2"},
		{Mountpoint: "/mnt/rdma", FSType: "nfs4", VFSOptions: "proto=rdma,addr=192.0.2.20"},
	}
	cut, _, err := (transports{}).plan(mounts[1], mounts, []string{"/mnt/other/run.json", "/homely"})
	if err != nil || !slices.Equal(cut.Mounts, []string{"/mnt/store", "/home"}) || !slices.Equal(cut.Servers, []netip.Addr{netip.MustParseAddr("192.0.2.10")}) {
		t.Errorf("got %+v, %v", cut, err)
	}
	for mount, says := range map[int]string{0: "no server address", 1: "/home/mq is on /home", 4: "fenced", 5: "fenced", 6: "no server address"} {
		if _, _, err := (transports{}).plan(mounts[mount], mounts, []string{"/home/mq"}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", mounts[mount].Mountpoint, err, says)
		}
	}
}

func TestEveryPathIsCutOrThePlanRefuses(t *testing.T) {
	first, second, other := netip.MustParseAddr("192.0.2.10"), netip.MustParseAddr("192.0.2.20"), netip.MustParseAddr("192.0.2.30")
	mounts := []*mountinfo.Info{
		{Mountpoint: "/trunked", FSType: "nfs4", VFSOptions: "max_connect=2,addr=192.0.2.10"},
		{Mountpoint: "/second", FSType: "nfs", VFSOptions: "addr=192.0.2.20"},
		{Mountpoint: "/parallel", FSType: "nfs4", VFSOptions: "addr=192.0.2.30"},
		{Mountpoint: "/channels", FSType: "cifs", VFSOptions: "addr=192.0.2.40,multichannel,max_channels=2"},
	}
	kernel := transports{
		mountstats: "device s:/ mounted on /parallel with fstype nfs4 statvers=1.1\n\tnfsv4:\tsessions,pnfs=LAYOUT_FLEX_FILES,lease_time=90\n",
		switches:   [][]netip.Addr{{other}, {first, second}},
	}
	cut, _, err := kernel.plan(mounts[0], mounts, nil)
	if err != nil || !slices.Equal(cut.Servers, []netip.Addr{first, second}) || !slices.Equal(cut.Mounts, []string{"/trunked", "/second"}) {
		t.Errorf("got %+v, %v", cut, err)
	}
	kernel.switches = nil // as when /sys is not mounted
	for mount, says := range map[int]string{0: "NFS trunking", 2: "pNFS", 3: "SMB multichannel"} {
		if _, _, err := kernel.plan(mounts[mount], mounts, nil); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", mounts[mount].Mountpoint, err, says)
		}
	}
}

func TestATunnelOnThisHostIsRefused(t *testing.T) {
	if err := refuseLocalServer([]netip.Addr{netip.MustParseAddr("127.0.0.5")}); err == nil {
		t.Error("it was not")
	}
}

func TestRulesSpareTheControlChannelBeforeTheyDrop(t *testing.T) {
	rules := protocol.Cut{Name: "locktrial_ab_1", Servers: []netip.Addr{netip.MustParseAddr("2001:db8::1")}, Spared: []protocol.Ports{{Local: 2222, Remote: 50000}}}.Rules()
	rest := rules
	for _, want := range []string{
		"2001:db8::1 timeout 20s", "hook input", "tcp sport 50000 tcp dport 2222 accept", "ip6 saddr @server0 drop",
		"hook output", "tcp sport 2222 tcp dport 50000 accept", "ip6 daddr @server0 drop",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in\n%s", want, rules)
		}
	}
}

func TestOnlyOurTablesAreOurs(t *testing.T) {
	deadline := time.Unix(1800000000, 0)
	if id, got, ours := protocol.ParseTableName(protocol.TableName("3fa9", deadline)); !ours || id != "3fa9" || !got.Equal(deadline) {
		t.Errorf("got %s, %s, %t", id, got, ours)
	}
	for _, name := range []string{"filter", "locktrial_", "locktrial_mine", "locktrial_ab_1; flush ruleset", "locktrial_a b_1", "ab_1"} {
		if _, _, ours := protocol.ParseTableName(name); ours {
			t.Errorf("%q is taken for ours", name)
		}
	}
}

func TestACutReachesAllOfACephCluster(t *testing.T) {
	const maps = "epoch 1\n\tmon0\t(1)192.0.2.1:6789\nepoch 5\n\tmds0\t(1)192.0.2.2:6809\t(up:active)\n" +
		"osd0\t(2)[2001:db8::3]:6801\t100%\t(exists, up)\t100%\t-1\nosd1\t(0)0.0.0.0:0\t  0%"
	known := transports{cephClusters: [][]netip.Addr{cephAddresses("\tmon0\t(1)198.51.100.1:6789"), cephAddresses(maps)}}
	for _, mount := range []*mountinfo.Info{
		{FSType: "ceph", Source: "192.0.2.1:6789,192.0.2.9:6789:/volumes"},
		{FSType: "ceph", Source: "admin@6c6f.lab=/", VFSOptions: "mon_addr=192.0.2.9:6789/192.0.2.1:6789"},
	} {
		if cut, _, err := known.plan(mount, nil, nil); err != nil || fmt.Sprint(cut.Servers) != "[192.0.2.1 192.0.2.2 2001:db8::3]" {
			t.Errorf("%s: got %v, %v", mount.Source, cut.Servers, err)
		}
	}
	for says, mount := range map[string]*mountinfo.Info{
		"debugfs":       {FSType: "ceph", Source: "192.0.2.7:6789:/"},
		"Ceph's OSDs":   {FSType: "fuse.ceph-fuse", Source: "ceph-fuse"},
		"chunk servers": {FSType: "fuse", Source: "mfs#192.0.2.1:9421"},
		"no server":     {FSType: "fuse.glusterfs", Source: "192.0.2.1:/gone", Mountpoint: "/mnt/no client serves this"},
	} {
		if _, _, err := known.plan(mount, nil, nil); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", mount.Source, err)
		}
	}
}

func TestACutReachesEveryAddressOfAnSMBServer(t *testing.T) {
	mounts := []*mountinfo.Info{
		{Mountpoint: "/store", FSType: "cifs", Source: "//nas/store", VFSOptions: "addr=192.0.2.10"},
		{Mountpoint: "/home", FSType: "cifs", Source: "//nas/home", VFSOptions: "addr=192.0.2.11"},
	}
	names := map[string][]string{"nas": {"192.0.2.11", "192.0.2.10", "2001:db8::1"}}
	known := transports{}.withAddressesOf(mounts[0], func(name string) ([]string, error) { return names[name], nil })
	cut, _, err := known.plan(mounts[0], mounts, nil)
	if err != nil || fmt.Sprint(cut.Servers, cut.Mounts) != "[192.0.2.10 192.0.2.11 2001:db8::1] [/store /home]" {
		t.Errorf("got %+v, %v", cut, err)
	}
	mounts[0].VFSOptions += ",witness"
	if _, _, err := known.plan(mounts[0], mounts, nil); err == nil || !strings.Contains(err.Error(), "witness") {
		t.Errorf("got %v", err)
	}
}
