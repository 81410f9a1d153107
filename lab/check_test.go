//go:build lab

package lab_test

import (
	"os"
	"testing"

	"locktrial/lab/harness"
)

// mountScratch gives guests one share at /mnt/scratch, and b has it with nolock.
func mountScratch(t *testing.T, guests ...string) {
	t.Helper()
	for _, guest := range guests {
		options := "vers=3"
		if guest == "b" {
			options += ",nolock,nosharecache"
		}
		on(t, guest, "mkdir -p /mnt/scratch && mount -t nfs -o "+options+" server:/srv/nfs /mnt/scratch")
	}
}

const slurmConfig = `ClusterName=lab
SlurmctldHost=server
SlurmUser=root
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/linear
StateSaveLocation=/var/lib/slurm
SlurmdSpoolDir=/var/lib/slurm/slurmd
MessageTimeout=60
NodeName=server,a,b CPUs=1 State=UNKNOWN
PartitionName=all Nodes=ALL Default=YES State=UP
`

func TestCheckNamesTheOddNode(t *testing.T) {
	harness.OnlyInFull(t)
	t.Cleanup(func() { spoilLab(t) })
	useLab(t, oldKernel, "nfs3")
	mountScratch(t, "server", "a", "b")
	says := []string{"2 hosts: locks and data are shared", "1 host: flock, fcntl, lockf and ofd locks are not shared", "b, with", "nolock"}
	t.Run("by ssh", func(t *testing.T) {
		got := startLocktrial(t, "check", "--out", os.DevNull, "b,a,server:/mnt/scratch").finish()
		t.Log(got)
		got.expect(t, 1, says...)
		startLocktrial(t, "check", "--out", os.DevNull, "a,server:/mnt/scratch").finish().expect(t, 0, "HOSTS AGREE")
	})
	t.Run("in a Slurm job", func(t *testing.T) {
		// The guests come from one image, so they share munge's key.
		for _, guest := range []string{"server", "a", "b"} {
			putText(t, guest, "/etc/slurm/slurm.conf", slurmConfig)
			// slurmd insists on a mount for control groups, which these settings never use.
			on(t, guest, "mount -t tmpfs cgroup /sys/fs/cgroup && echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf")
			on(t, guest, "mkdir -p /run/munge /var/lib/slurm/slurmd && munged --force 2>/dev/null && { test "+guest+" != server || slurmctld; } && slurmd")
		}
		install(t, "server", "a", "b")
		eventually(t, "server", "test $(sinfo --noheader --states idle --format %D) = 3")
		const job = "cd /mnt/scratch; " +
			"sbatch --wait --nodes 3 --output job.log --wrap 'locktrial check --out job.json --slurm /mnt/scratch'; status=$?; cat job.log; exit $status"
		got := start(t, "./lab.sh", "on", "-n", "app@server", job).finish()
		t.Log(got)
		got.expect(t, 1, says...)
	})
}

func TestCheckOnOneHost(t *testing.T) {
	harness.OnlyInFull(t)
	for _, c := range []struct {
		mount  string
		status int
		says   string
	}{
		{"nfs42", 3, "the kernel counted a request"},
		{"nfs3", 3, "no counter of the kernel"},
		{"nfs3-nolock", 1, "the nolock mount option"},
		{"smb3", 3, "the kernel counted"},
		{"smb3-nobrl", 1, "the kernel counted 0 requests"},
		{"bindfs", 1, "--enable-lock-forwarding"},
		{"bindfs-tuned", 3, "passed the lock to the FUSE daemon"},
	} {
		t.Run(c.mount, func(t *testing.T) {
			useLab(t, oldKernel, c.mount)
			startLocktrial(t, "check", "--out", os.DevNull, bothHosts(c.mount)[0]).finish().expect(t, c.status, c.says)
		})
	}
}
