//go:build lab

package lab_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"locktrial/lab/harness"
	"locktrial/results"
)

// startWatch watches a store on a and b. What it returns waits for the end.
func startWatch(t *testing.T, store string, args ...string) (running *process, finish func() trial) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "watch.json")
	running = startLocktrial(t, "watch", slices.Concat([]string{"--out", file, "a:" + store, "b:" + store}, args)...)
	return running, func() trial {
		t.Helper()
		got := load(t, running.finish(), file)
		t.Logf("%s", got.outcome)
		return got
	}
}

func watchStore(t *testing.T, store string, args ...string) trial {
	t.Helper()
	_, finish := startWatch(t, store, args...)
	return finish()
}

func alarmsOf(got trial) (kinds []results.AlarmKind) {
	for _, alarm := range got.Watch.Alarms {
		kinds = append(kinds, alarm.Kind)
	}
	return kinds
}

// masterScript polls for the store's lock. Once it has it, it syncs a journal, and never looks at the lock again.
const masterScript = `
import fcntl, os, sys, time
os.chdir(sys.argv[1])
lock = os.open("lock", os.O_RDWR | os.O_CREAT)
while True:
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        break
    except OSError:
        print("refused", flush=True)
        time.sleep(0.5)
print("active", flush=True)
journal = os.open("journal", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
while True:
    os.write(journal, b"record")
    os.fsync(journal)
    time.sleep(0.2)
`

func startMaster(t *testing.T, guest, store string) (pid string) {
	t.Helper()
	log := scratchName()
	return inBackground(t, guest, log, "test -s "+log, "python3", "-S", "-c", masterScript, store)
}

func TestWatchFindsTwoMasters(t *testing.T) {
	for _, kernel := range kernels() {
		t.Run(kernel, func(t *testing.T) {
			useLab(t, kernel, "nfs3-nolock")
			store := newStore(t, "nfs3-nolock")
			a, b := startMaster(t, "a", store), startMaster(t, "b", store)
			got := watchStore(t, store, "--duration", "3s")
			got.expect(t, 1, "TWO HOLDERS", "TWO WRITERS", "python3 (pid "+a+") on a", "python3 (pid "+b+") on b")
			if slices.ContainsFunc(got.Watch.Unseen, func(unseen string) bool { return strings.Contains(unseen, "io_uring") }) {
				t.Errorf("it does not see: %q", got.Watch.Unseen)
			}
		})
	}
}

func TestWatchFollowsASecondMountOfTheShare(t *testing.T) {
	for _, kernel := range kernels() {
		t.Run(kernel, func(t *testing.T) {
			useLab(t, kernel, "nfs3-nolock")
			store := newStore(t, "nfs3-nolock")
			second := strings.Replace(store, "/mnt/nfs3-nolock", "/mnt/vol", 1)
			_, finish := startWatch(t, store, "--duration", "20s")
			for _, guest := range []string{"a", "b"} {
				on(t, guest, "mkdir -p /mnt/vol && mount -t nfs -o vers=3,nolock,nosharecache server:/srv/nfs /mnt/vol")
				t.Cleanup(func() { on(t, guest, "umount -l /mnt/vol") })
				startMaster(t, guest, second)
			}
			finish().expect(t, 1, "TWO HOLDERS", "TWO WRITERS")
		})
	}
}

func TestWatchCutsOffTheHolder(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	store := newStore(t, "nfs42")
	startMaster(t, "b", store) // not the first target
	startMaster(t, "a", store)
	watch := func(args ...string) outcome {
		return startLocktrial(t, "watch", append(args, "--fault", "partition", "--out", os.DevNull, "a:"+store, "b:"+store)...).finish()
	}
	startLocktrial(t, "watch", "--out", os.DevNull, "a:"+store, "b:/mnt/nfs42").finish().expect(t, 3, "not the same directory")
	watch("--dry-run").expect(t, 0, "cuts b off", "ip daddr @server0 drop")
	watch("--fault-timeout", "10s", "--hook", "cut=true", "--hook", "heal=true").expect(t, 3, "the partition did not happen")
	other := holdLock(t, "b", "flock", newStore(t, "nfs42")+"/lock")
	watch("--yes").expect(t, 3, "process "+other+" holds a lock")
	on(t, "b", "kill "+other)

	got := watchStore(t, store, "--fault", "partition", "--yes")
	got.expect(t, 1, "the server took away its lock", "b went on writing, to journal")
	if took := got.Watch.Failover.Takeover; took < lease/3 || took > 2*lease || !slices.Equal(alarmsOf(got), []results.AlarmKind{results.AlarmTwoWriters}) {
		t.Errorf("the takeover took %s, and the alarms are %q", took, alarmsOf(got))
	}
}

func TestWatchFindsTwoActiveMQMastersOnOCFS2(t *testing.T) {
	harness.OnlyInFull(t)
	t.Cleanup(func() { spoilLab(t) })
	useLab(t, oldKernel, "ocfs2-o2cb")
	store := newStore(t, "ocfs2-o2cb")
	first := startBroker(t, "a", store)
	first.active(t)
	running, finish := startWatch(t, store)
	second := startBroker(t, "b", store)
	second.active(t)
	interrupt(t, running)
	finish().expect(t, 1, "TWO HOLDERS: java (pid "+first.pid+") on a and java (pid "+second.pid+") on b both held the lock on kahadb/lock")
}

func interrupt(t *testing.T, running *process) {
	t.Helper()
	if err := running.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
}

func TestWatchFindsAnActiveMQStandbyThatNeverTakesOver(t *testing.T) {
	harness.OnlyInFull(t)
	t.Cleanup(func() { spoilLab(t) })
	useLab(t, oldKernel, "nfs3")
	store := newStore(t, "nfs3")
	if !startBroker(t, "a", store).active(t) || startBroker(t, "b", store).active(t) {
		t.Fatal("want a master on a, and a standby on b")
	}
	got := watchStore(t, store, append(crashHooks("host", "mount nfs3"), "--fault", "host-crash", "--fault-timeout", "60s")...)
	if got.expect(t, 1, "NO TAKEOVER", "a has booted again"); len(got.Watch.Gaps) > 0 {
		t.Errorf("it has the gaps %q", got.Watch.Gaps)
	}
}

func TestWatchIsQuietThroughTenActiveMQHandOvers(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	store := newStore(t, "nfs42")
	running, finish := startWatch(t, store)
	master := startBroker(t, "a", store)
	master.active(t)
	for i := range 10 {
		standby := startBroker(t, []string{"b", "a"}[i%2], store)
		if standby.active(t) {
			t.Fatal("the standby did not wait")
		}
		on(t, master.guest, "kill "+master.pid+" && tail -s 0.2 --pid "+master.pid+" -f /dev/null")
		eventually(t, standby.guest, "grep '"+brokerActive+"' "+standby.log)
		master = standby
	}
	time.Sleep(time.Second) // for the last master's writes
	interrupt(t, running)
	got := finish()
	got.expect(t, 0, "NO ALARM")
	if locked := strings.Count(got.stdout, "locked kahadb/lock"); locked != 11 {
		t.Errorf("it saw %d masters, want 11", locked)
	}
}

func TestTheLearntProfileOfActiveMQAgreesWithTheBuiltInOne(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	install(t, "a")
	store, learnt := newStore(t, "nfs42"), scratchName()
	learning := startBroker(t, "a", store, "locktrial", "learn", "--name", "learnt", "--out", learnt, store, "--")
	learning.active(t)
	on(t, "a", "sleep 12; kill "+learning.pid) // two checkpoints, and then a clean stop
	eventually(t, "a", "test -s "+learnt)
	profile := on(t, "a", "cat "+learnt)
	t.Log(profile)
	harness.ExpectSameLockingVerdicts(t, "../results/reference", writeFile(t, t.TempDir(), "learnt.toml", profile), "activemq")
}

func TestWatchFindsTheSplitBrainOfArtemis(t *testing.T) {
	harness.OnlyInFull(t)
	spoilLab(t) // the first mount of a server decides the connection's timeout
	t.Cleanup(func() { spoilLab(t) })
	p := startPair(t, brokerKinds()[1], "nfs42-artemis")
	got := watchStore(t, p.store, "--fault", "partition", "--yes")
	got.expect(t, 1, "TWO WRITERS", "java (pid "+p.master.pid+") on a lost the lock on journal/serverlock.1 to java (pid "+p.standby.pid+") on b")
	if alarms := got.Watch.Alarms; !slices.Equal(alarmsOf(got), []results.AlarmKind{results.AlarmTwoWriters}) ||
		!slices.ContainsFunc(alarms[0].Written, func(file string) bool { return strings.HasSuffix(file, ".amq") }) {
		t.Errorf("want late writes to the journal, got %+v", alarms)
	}
	if p.toStandby.expectAnswers(t, p.standby); !p.bothAnswer() {
		t.Errorf("the old master acknowledges nothing beside the new one:\n%s", on(t, "a", "tail -n 15 "+p.master.log))
	}
}
