//go:build lab

package lab_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/matrix"
	"locktrial/results"
)

// The mount line that a report gives is run as it stands, and must turn the failure into a pass.
func TestTheMountLineMendsTheFailure(t *testing.T) {
	harness.OnlyInFull(t)
	must(t, "env", "LAB_SERVERS=1", "./lab.sh", "build")
	spoilLab(t)
	const nfs, smb = "-t nfs server:/srv/nfs -o nosharecache,", "-t cifs //server/share -o vers=3.1.1,user=root,nosharesock,"
	serverCrash := append(crashHooks("server", "on -n server storage serve"), "--fault", "server-crash")
	const ksmbd = smb + "port=4450"
	for _, c := range []struct {
		// Without the arguments of mount, the name is that of one of the lab's mounts.
		name, mount, probe, kernel string
		args                       []string
	}{
		{name: "nolock", mount: nfs + "vers=3,nolock", probe: "fcntl.exclusive"},
		{name: "local_lock", mount: nfs + "vers=3,local_lock=flock", probe: "flock.exclusive"},
		{name: "lookupcache", mount: nfs + "vers=4.2", probe: "fcntl.coherent-create"},
		{name: "nocto", mount: nfs + "vers=3,nocto", probe: "fs.close-to-open"},
		{name: "nobrl", mount: smb + "nobrl", probe: "fcntl.exclusive"},
		{name: "loose", mount: smb + "cache=loose", probe: "fcntl.coherent"},
		{name: "uid", mount: smb + "file_mode=0777,dir_mode=0777", probe: "fs.chmod", args: []string{"--user", "app"}},
		{name: "dir_mode", mount: smb + "rw", probe: "fs.private-directory"},
		{name: "soft", mount: nfs + "vers=4.2,soft,timeo=5,retrans=1", probe: "fcntl.kept-across-server-crash", args: serverCrash},
		{name: "nostrictsync", mount: smb + "nostrictsync", probe: "fs.durable-across-server-crash", args: serverCrash},
		{name: "gfs2-localflocks", probe: "fcntl.exclusive"},
		{name: "unsynced", mount: smb + "rw", probe: "fcntl.coherent-unsynced", kernel: newKernel},
		{name: "oplocks", mount: ksmbd, probe: "fcntl.exclusive", kernel: newKernel},
	} {
		t.Run(c.name, func(t *testing.T) {
			onBoth := func(command string) {
				for _, guest := range []string{"a", "b"} {
					on(t, guest, "export PASSWD=lab; "+command)
				}
			}
			if point := "/mnt/" + c.name; c.mount == "" {
				useLab(t, oldKernel, c.name)
			} else {
				useLab(t, cmp.Or(c.kernel, oldKernel))
				if c.mount == ksmbd {
					on(t, "server", "storage serve-ksmbd")
				}
				onBoth("storage start nfs3 && mkdir -p " + point + " && mount " + c.mount + " " + point)
			}
			defer onBoth("umount /mnt/" + c.name) // its idle connection would outlive the next case's crash
			on(t, "server", "sync")               // or a crash could lose the share itself
			args := slices.Concat(bothHosts(c.name), c.args, []string{"--only", c.probe, "--trace", "off"})
			before := run(t, args...)
			before.expectStatus(t, results.Fail, c.probe)
			line := matrix.MountLine(before.Run, []string{c.probe})
			if t.Log(line); !strings.HasPrefix(line, "mount ") {
				t.Fatal(before.outcome)
			}
			onBoth("umount /mnt/" + c.name)
			onBoth("unset PASSWD; mkdir -p /path/to && echo password=lab >/path/to/file && " + line)
			run(t, args...).expectStatus(t, results.Pass, c.probe)
		})
	}
	spoilLab(t)
}
