//go:build lab

package lab_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"locktrial/internal/ui"
	"locktrial/lab/outcomes"
)

// server is a program that must keep a second instance out of its store.
type server struct {
	profile, program string
	mounts           []string
	// prepare fills the store, and returns a shell command that runs the program. $local is a new local directory.
	prepare func(t *testing.T, store string) string
	// serves and refused match what it prints when it has the store, and when it is kept out.
	serves, refused string
}

func servers() []server {
	nfs := []string{"nfs42", "nfs3-nolock"}
	// The others have their stores filled on the file server, which CephFS does not allow.
	andCeph := []string{"nfs42", "nfs3-nolock", "cephfs"}
	plain := func(format string) func(*testing.T, string) string {
		return func(_ *testing.T, store string) string { return fmt.Sprintf(format, store) }
	}
	return []server{
		{"etcd", "etcd 3.4", andCeph, plain("exec etcd --data-dir %s/etcd"), "ready to serve client requests", "holds the file lock|file already locked"},
		{"prometheus", "Prometheus 2.42", andCeph, plain("exec prometheus --config.file=/dev/null --storage.tsdb.use-lockfile --storage.tsdb.path=%s"), "Server is ready to receive", "lock DB directory"},
		{"lucene", "Lucene 8.7", nfs, prepareLucene, "committed", "LockObtainFailedException"},
		{"kafka", "Kafka 3.9", nfs, prepareKafka, "Kafka Server started", "Failed to acquire lock on file .lock"},
		{"mariadb", "MariaDB 10.11", nfs, prepareMariaDB, "ready for connections", "Unable to lock ./ibdata1"},
		{"postgresql", "PostgreSQL 15", []string{"nfs42", "smb3"}, preparePostgreSQL, "ready to accept connections", "has wrong ownership|lock file .* already exists"},
		{"qemu", "QEMU 7.2", []string{"nfs42", "nfs3", "cephfs"}, prepareQEMU, "wrote 512/512", "Failed to get .* lock"},
		{"libvirt", "libvirt 9.0, virtlockd", andCeph, prepareLibvirt, "acquired", "is locked"},
		{"hdf5", "HDF5 1.10, h5py", andCeph, plain(`exec python3 -c 'import h5py, os, sys, time
file = h5py.File(sys.argv[1], "a"); file[os.uname().nodename] = 1; file.flush(); print("wrote".upper(), flush=True); time.sleep(900)' %s/data.h5`), "WROTE", "unable to lock file"},
	}
}

func TestOutcomesOfServers(t *testing.T) {
	onlyForOutcomes(t)
	for _, s := range servers() {
		for _, mount := range s.mounts {
			t.Run(s.profile+" on "+mount, func(t *testing.T) {
				useLab(t, oldKernel, mount)
				command := s.prepare(t, newStore(t, mount))
				trial := outcomes.Trial{Profile: s.profile, Program: s.program, Storage: mount}
				first, refusal := s.start(t, "a", command)
				if refusal != "" {
					keepOutcome(t, trial, false, "did not start: "+refusal)
					return
				}
				_, refusal = s.start(t, "b", command)
				if on(t, "a", "kill -0 "+first); refusal != "" {
					keepOutcome(t, trial, true, "the second was refused")
				} else {
					keepOutcome(t, trial, false, "two at once")
				}
			})
		}
	}
}

// start returns the program's pid, and its words if it was refused.
func (s server) start(t *testing.T, guest, command string) (pid, refusal string) {
	t.Helper()
	log := scratchName()
	pid = inBackground(t, guest, log, "true", "sh", "-c", "local="+log+".d && mkdir -m 777 $local && cd $local && "+command)
	return pid, regexp.MustCompile(s.refused).FindString(awaitLog(t, guest, log, pid, s.serves+"|"+s.refused))
}

func javaCommand(classPath string, words ...string) string {
	return "exec java " + ui.ShellQuote(quickJVM...) + " -cp " + ui.ShellQuote(append([]string{classPath}, words...)...)
}

func prepareLucene(t *testing.T, store string) string {
	t.Helper()
	const jar = "/usr/share/maven-repo/org/apache/lucene/lucene-core/8.x/lucene-core-8.x.jar"
	return javaCommand(jar+":"+compile(t, "Indexer", filepath.Join(labDir, "rootfs", jar)), "Indexer", store)
}

// Each broker is its own controller, with its metadata on its own disk, so that they share only the log directory.
const kafkaConfig = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@localhost:9093
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093
log.cleaner.enable=false
metadata.log.dir=%s/metadata
log.dirs=%s
`

func prepareKafka(t *testing.T, store string) string {
	t.Helper()
	libraries, local, logs := mavenLibraries(t, "org.apache.kafka:kafka_2.13:3.9.0", "org.slf4j:slf4j-simple:1.7.36"), t.TempDir(), t.TempDir()
	config := writeFile(t, local, "server.properties", fmt.Sprintf(kafkaConfig, local, logs))
	must(t, "java", "-cp", libraries+"/*", "kafka.tools.StorageTool", "format", "--cluster-id", "bG9ja3RyaWFsLWxhYi0wMQ", "--config", config)
	writeFile(t, local, "server.properties", fmt.Sprintf(kafkaConfig, local, store))
	copyToBoth(t, libraries, local)
	fill(t, store, logs)
	return javaCommand(libraries+"/*", "kafka.Kafka", config)
}

// fill copies a directory's contents into a store. It writes them on the server, which is far quicker.
func fill(t *testing.T, store, from string) {
	t.Helper()
	must(t, "sh", "-c", "tar -c --numeric-owner -C "+ui.ShellQuote(from)+" . | ./lab.sh on server 'cd /srv/*/"+filepath.Base(store)+" && tar -x --numeric-owner'")
}

// initialise runs one of the guests' programs on this machine, where it takes seconds instead of minutes, and fills a store with what it leaves in /tmp/data.
func initialise(t *testing.T, store, command string) {
	t.Helper()
	scratch := t.TempDir()
	must(t, "unshare", "--mount", "--net", "--pid", "--fork", "sh", "-c", `chmod 1777 "$1" && mount --bind "$1" "$2/tmp" && mount -t proc proc "$2/proc" &&
		mount -t tmpfs shm "$2/dev/shm" && chroot --userspec=app:app "$2" sh -c "$3"`, "sh", scratch, filepath.Join(labDir, "rootfs"), command)
	fill(t, store, scratch+"/data")
}

func prepareMariaDB(t *testing.T, store string) string {
	t.Helper()
	const options = "--no-defaults --innodb-log-file-size=4M --innodb-buffer-pool-size=16M"
	initialise(t, store, "mariadb-install-db "+options+" --datadir=/tmp/data --skip-name-resolve")
	return "exec mariadbd " + options + " --user=app --skip-networking --socket=$local/socket --datadir=" + store
}

func preparePostgreSQL(t *testing.T, store string) string {
	t.Helper()
	const programs = "/usr/lib/postgresql/15/bin/"
	initialise(t, store, programs+"initdb --no-sync --no-locale --wal-segsize=1 -D /tmp/data")
	return "exec setpriv --reuid=app --regid=app --clear-groups " +
		programs + "postgres -k $local -c recovery_init_sync_method=syncfs -D " + store
}

func prepareQEMU(t *testing.T, store string) string {
	t.Helper()
	on(t, "a", "qemu-img create -q -f qcow2 /tmp/disk.qcow2 1M && mv /tmp/disk.qcow2 "+store)
	return "exec stdbuf -oL qemu-io -c 'write 0 512' -c 'sleep 900000' " + store + "/disk.qcow2"
}

func prepareLibvirt(t *testing.T, store string) string {
	t.Helper()
	const socket = "/run/libvirt/virtlockd-sock"
	for _, guest := range []string{"a", "b"} {
		on(t, guest, "rm -f "+socket+" && touch "+store+"/disk.img")
		inBackground(t, guest, scratchName(), "test -S "+socket, "virtlockd")
	}
	return "exec " + ui.ShellQuote("python3", "-c", strings.TrimSpace(must(t, "cat", "testdata/lease.py")), socket, store+"/disk.img")
}
