package matrix

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"locktrial/results"
)

// familyMounts has a mount of each family: its type, source and options, and then a part of the fix for locks that do not exclude.
var familyMounts = map[string][2]string{
	"any":                {"9p share", "collect"},
	"azure-files":        {"cifs //a.file.core.windows.net/share nobrl", "mountOptions"},
	"azure-netapp-files": {"nfs 192.0.2.4:/volume vers=3 nolock", "without nolock"},
	"beegfs":             {"beegfs beegfs_nodev", "tuneUseGlobalFileLocks = true"},
	"bindfs":             {"fuse /srv/data", "--enable-lock-forwarding"},
	"cephfs":             {"ceph 192.0.2.1:6789:/", "collect"},
	"cluster":            {"gfs2 /dev/vdb localflocks", "without localflocks"},
	"efs":                {"nfs4 fs-0123.efs.eu-west-1.amazonaws.com:/", "collect"},
	"file-server":        {"nfs4 server:/srv", "collect"},
	"filestore":          {"nfs 192.0.2.4:/share vers=3", "collect"},
	"fsx-openzfs":        {"nfs4 server:/fsx vers=4.1", "collect"},
	"fsx-windows":        {"cifs //server/share nolease", "collect"},
	"fuse":               {"fuse /dev/fuse", "turn on locking in the daemon"},
	"ganesha":            {"nfs4 server:/srv", "collect"},
	"gcsfuse":            {"fuse.gcsfuse bucket", "use other storage"},
	"gfs2":               {"gfs2 /dev/vdb lockproto=lock_nolock", "lock_dlm"},
	"glusterfs":          {"fuse.glusterfs server:/share", "turn on locking in the daemon"},
	"gocryptfs":          {"fuse.gocryptfs /srv/cipher", "gocryptfs 2.3 has no switch"},
	"gpfs":               {"gpfs gpfs0", "collect"},
	"juicefs":            {"fuse.juicefs JuiceFS:share", "turn on locking in the daemon"},
	"ksmbd":              {"cifs //server/share vers=3.1.1", "nolease"},
	"local":              {"xfs /dev/vda", "collect"},
	"lustre":             {"lustre 192.0.2.1@tcp:/scratch rw localflock", "mount -t lustre -o rw,flock"},
	"mergerfs":           {"fuse.mergerfs a:b", "mergerfs 2.33 has no switch"},
	"moosefs":            {"fuse mfs#server:9421 mfsnoposixlocks", "without mfsnoposixlocks"},
	"mountpoint-s3":      {"fuse mountpoint-s3", "use other storage"},
	"nfs":                {"nfs server:/srv addr=192.0.2.1 rw nolock", "-o rw,local_lock=none"},
	"nfs3":               {"nfs server:/srv vers=3 local_lock=posix", "local_lock=none"},
	"nfs4":               {"nfs server:/srv vers=4.1 nolock", "collect"},
	"o2cb":               {"ocfs2 /dev/vdb", "pcmk"},
	"ocfs2":              {"ocfs2 /dev/vdb nocluster", "without nocluster"},
	"ontap":              {"nfs4 server:/volume", "collect"},
	"powerscale":         {"nfs server:/ifs vers=3", "collect"},
	"rclone":             {"fuse.rclone remote:", "use other storage"},
	"s3fs":               {"fuse.s3fs s3fs", "use other storage"},
	"seaweedfs":          {"fuse.seaweedfs server:8888:/", "SeaweedFS 4.18 has no switch"},
	"smb":                {"smb3 //server/share nobrl", "without nobrl"},
	"sshfs":              {"fuse.sshfs server:/srv", "sshfs has no switch"},
	"virtiofs":           {"virtiofs share", "-o posix_lock"},
}

func TestEachFamilyKnowsItsMount(t *testing.T) {
	for _, family := range Families() {
		row, found := familyMounts[family.Name]
		if !found {
			t.Fatalf("familyMounts lacks %s", family.Name)
		}
		words := strings.Fields(row[0])
		run := flawless(mounted(words[0], words[2:]...), answering("ok", "fcntl.exclusive"))
		run.Hosts[0].Source, run.Hosts[1].Source = words[1], words[1]
		if !family.hosts(run.Hosts[0]) || family.Within != "" && family.hosts(results.Host{FSType: "9p"}) {
			t.Errorf("%s does not know its mount from another", family.Name)
		}
		finding := Diagnose(run)[0]
		mustContain(t, finding.Fix+" "+finding.MountLine, row[1])
	}
}

// A cause or a setting that names a reference run as its source must be found in that run.
func TestFactsAreTrueToTheirReferenceRuns(t *testing.T) {
	seen := map[string][]string{}
	for _, run := range referenceRuns(t) {
		seen[run.Label] = []string{}
		for _, probe := range where(run.Probes, func(p results.Probe) bool { return p.Status == results.Fail }) {
			c, _ := knownCause(failureOf(run, probe))
			seen[run.Label] = append(seen[run.Label], c.Fix)
		}
	}
	for _, family := range Families() {
		for _, c := range slices.Concat(family.Settings, family.Causes) {
			if label, cites := strings.CutPrefix(c.Source, "reference run "); cites && !slices.Contains(seen[label], c.Fix) {
				t.Errorf("%s: %s does not show that %s", family.Name, label, c.Text)
			}
		}
		for _, fact := range append(slices.Clone(family.Notes), Fact{Origin: family.Takeover.Origin}) {
			if label, cites := strings.CutPrefix(fact.Source, "reference run "); cites && seen[label] == nil {
				t.Errorf("%s: there is no reference run %s", family.Name, label)
			}
		}
	}
}

func TestABadFamilyIsRefused(t *testing.T) {
	const fact = "text = 't'\nsource = 's'\nchecked = 'read'\n"
	const told = "on = ['type:x']\n"
	for text, want := range map[string]string{
		"titel = 'x'":                   `x.toml:2: unknown key "titel"`,
		"hosts = 'x'":                   "unknown key",
		"within = 'y'":                  "within must lead",
		told + "within = 'x'":           "within must lead",
		"on = ['typ:x']":                `x.toml:2: unknown term "typ:x"`,
		"on = ['type']":                 "unknown term",
		"on = ['type:']":                "unknown term",
		"on = ['kernel-before:new']":    "unknown term",
		"recipes = ['pray']":            "no recipe is called pray",
		"[takeover]\nthen = 't'":        "needs its source",
		"[takeover]\ndefault = 90":      "with its unit",
		"[note.a]\ntext = 't'":          "x.toml:2: a fact needs its source",
		"[setting.a]\n" + fact:          "has no settings",
		"[cause.a]\nfix = 'f'\n" + fact: "a cause has probes",

		"[cause.a]\nprobes = ['*.exclusiv']\n" + fact:                 "no probe matches *.exclusiv",
		"[cause.a]\nprobes = ['*.exclusive']\n" + fact:                "needs its fix",
		"[cause.a]\nprobes = ['*.*']\nshows = ['hung, odd']\n" + fact: `unknown term "odd"`,
		told + "[setting.a]\nbreaks = ['posix']\n" + fact:             "no probe matches posix.exclusive",
	} {
		_, err := readFamilies(fstest.MapFS{"families/x.toml": {Data: []byte("title = 'x'\n" + text)}})
		mustContain(t, fmt.Sprint(err), want)
	}
}
