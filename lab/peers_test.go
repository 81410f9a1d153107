//go:build lab

package lab_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"locktrial/internal/testkit/sharedfs"
	"locktrial/internal/ui"
	"locktrial/results"
)

// venue is storage on which we take turns with other tools.
type venue struct {
	// dirs has the directory on the first and the second host.
	dirs [2]string
	// inLab says that the hosts are the guests a and b, and not this machine.
	inLab bool
}

func inLab(mount string) venue {
	return venue{dirs: [2]string{"/mnt/" + mount, "/mnt/" + mount}, inLab: true}
}

// atEachVenue runs a benchmark three times. The FUSE share has a server to wait for, as the lab has, but no emulated CPU.
func atEachVenue(b *testing.B, benchmark func(*testing.B, venue)) {
	b.Helper()
	b.Run("local", func(b *testing.B) {
		dir := b.TempDir() // set TMPDIR if /tmp is not on a disk
		benchmark(b, venue{dirs: [2]string{dir, dir}})
	})
	// The share is gone before the lab's turn. A login to a guest would keep a copy of its mounts, and their unmount would wait for ever.
	b.Run("fuse", func(b *testing.B) {
		share := sharedfs.New(b)
		benchmark(b, venue{dirs: [2]string{share.A.Dir, share.B.Dir}})
	})
	b.Run("nfs42", func(b *testing.B) {
		useLab(b, oldKernel, "nfs42")
		benchmark(b, inLab("nfs42"))
	})
}

// shell runs a command in the directory of the first or the second host.
func (v venue) shell(tb testing.TB, host int, command string) *process {
	tb.Helper()
	command = "cd " + ui.ShellQuote(v.dirs[host]) + " || exit; " + command
	if v.inLab {
		return start(tb, "./lab.sh", "on", "-n", []string{"a", "b"}[host], command)
	}
	return start(tb, "sh", "-c", command)
}

// ours runs locktrial on so many hosts.
func (v venue) ours(tb testing.TB, hosts int, args ...string) trial {
	tb.Helper()
	if v.inLab {
		return run(tb, append(args, bothHosts(filepath.Base(v.dirs[0]))[:hosts]...)...)
	}
	file := filepath.Join(tb.TempDir(), "run.json")
	return load(tb, start(tb, slices.Concat([]string{binary, "run", "--out", file}, args, v.dirs[:hosts])...).finish(), file)
}

// inTurns reports the median of our figure over theirs, and its range. Each goes first in turn.
func inTurns(b *testing.B, ours, theirs func() float64) {
	b.Helper()
	var ratios []float64
	for b.Loop() {
		if len(ratios)%2 == 0 {
			first := ours()
			ratios = append(ratios, first/theirs())
		} else {
			first := theirs()
			ratios = append(ratios, ours()/first)
		}
	}
	slices.Sort(ratios)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((ratios[len(ratios)/2]+ratios[(len(ratios)-1)/2])/2, "ratio")
	b.ReportMetric(ratios[0], "lowest")
	b.ReportMetric(ratios[len(ratios)-1], "highest")
}

func (v venue) measure(b *testing.B, hosts int, id string, length time.Duration) []results.Benchmark {
	b.Helper()
	got := v.ours(b, hosts, "--only", id, "--bench-time", length.String(), "--trace", "off", "--allow-same-kernel")
	got.expect(b, 0)
	return got.Benchmarks
}

// plainLoops builds testdata/peer.c, and returns its path on the venue's hosts.
func (v venue) plainLoops(b *testing.B) string {
	b.Helper()
	program := filepath.Join(b.TempDir(), "peer")
	if must(b, "gcc", "-O2", "-static", "-Wall", "-Werror", "-o", program, "testdata/peer.c"); !v.inLab {
		return program
	}
	for _, guest := range []string{"a", "b"} {
		must(b, "./lab.sh", "put", guest, program, "/usr/local/bin/peer")
	}
	return "peer"
}

func freshFile() string { return fmt.Sprint("peer-", time.Now().UnixNano()) }

func printedFigure(b *testing.B, ended outcome) float64 {
	b.Helper()
	figure, err := strconv.ParseFloat(strings.TrimSpace(ended.stdout), 64)
	if err != nil {
		b.Fatal(ended)
	}
	return figure
}

// fio returns fio's p50 of the sync call.
func (v venue) fio(b *testing.B, options string, length time.Duration) float64 {
	b.Helper()
	ended := v.shell(b, 0, fmt.Sprintf("fio --name=peer --rw=write --ioengine=psync %s --size=1g --fallocate=none "+
		"--create_on_open=1 --refill_buffers --runtime=%s --unlink=1 --output-format=json", options, length)).finish()
	var report struct {
		Jobs []struct {
			Sync struct {
				Latency struct{ Percentile map[string]float64 } `json:"lat_ns"`
			}
		}
	}
	if err := json.Unmarshal([]byte(ended.stdout), &report); err != nil || len(report.Jobs) != 1 {
		b.Fatalf("fio: %v: %s", err, ended)
	}
	return report.Jobs[0].Sync.Latency.Percentile["50.000000"]
}

// BenchmarkPeerSync compares the p50 of the sync call with fio's. A plain C loop stands beside both, to show which is off.
func BenchmarkPeerSync(b *testing.B) {
	const length = 2 * time.Second
	atEachVenue(b, func(b *testing.B, v venue) {
		b.Helper()
		peer := v.plainLoops(b)
		compare := func(name string, first, second func(*testing.B) float64) {
			b.Run(name, func(b *testing.B) {
				inTurns(b, func() float64 { return first(b) }, func() float64 { return second(b) })
			})
		}
		ours := func(id string) func(*testing.B) float64 {
			return func(b *testing.B) float64 { b.Helper(); return float64(v.measure(b, 1, id, length)[0].SyncLatency.P50) }
		}
		fio := func(options string) func(*testing.B) float64 {
			return func(b *testing.B) float64 { b.Helper(); return v.fio(b, options, length) }
		}
		plain := func(b *testing.B) float64 {
			b.Helper()
			file := freshFile()
			return printedFigure(b, v.shell(b, 0, fmt.Sprintf("%s %g %s; rm %[3]s", peer, length.Seconds(), file)).finish())
		}
		compare("fsync/ours-to-fio", ours("sync.fsync"), fio("--bs=4k --fsync=1"))
		compare("fsync/ours-to-C", ours("sync.fsync"), plain)
		compare("fsync/fio-to-C", fio("--bs=4k --fsync=1"), plain)
		compare("etcd/ours-to-fio", ours("sync.etcd"), fio("--bs=2300 --fdatasync=1"))
	})
}

// lockSeconds is the length of a turn at the locks. A race's time includes its set-up, which the other tools leave out.
const lockSeconds = 10

// raceRate returns a race's trials a second, on both hosts together.
func (v venue) raceRate(b *testing.B, id string) float64 {
	b.Helper()
	got := v.ours(b, 2, "--only", id, "--race-time", fmt.Sprint(lockSeconds*time.Second), "--trace", "off", "--allow-same-kernel")
	got.expect(b, 0)
	return float64(got.Probe(id).Measures[results.Trials]) / lockSeconds
}

// BenchmarkPeerTries compares contended tries a second with a plain C loop's. As in the race, each host holds a lock and tries the other's.
func BenchmarkPeerTries(b *testing.B) {
	atEachVenue(b, compareTries)
	// With this delay the network sets the rate, and not the emulated CPU. A ratio near 1 means that the client sends tries one by one.
	for _, mount := range []string{"nfs3", "nfs42"} {
		b.Run(mount+"-delayed", func(b *testing.B) {
			useLab(b, oldKernel, mount)
			on(b, "server", "tc qdisc add dev eth0 root netem delay 30ms")
			defer on(b, "server", "tc qdisc del dev eth0 root")
			compareTries(b, inLab(mount))
		})
	}
}

func compareTries(b *testing.B, v venue) {
	b.Helper()
	peer := v.plainLoops(b)
	inTurns(b, func() float64 { return v.raceRate(b, "fcntl.race-held") }, func() (sum float64) {
		stem := freshFile()
		var contenders []*process
		for host := range 2 {
			own, other := fmt.Sprint(stem, "-", host), fmt.Sprint(stem, "-", 1-host)
			contenders = append(contenders, v.shell(b, host, fmt.Sprintf("%s %d %s %s; rm %[3]s", peer, lockSeconds, own, other)))
		}
		for _, contender := range contenders {
			sum += printedFigure(b, contender.finish())
		}
		return sum
	})
}

// pingPong returns the locks a second of one of two processes of CTDB's ping_pong. It counts an unlock as a lock.
func (v venue) pingPong(b *testing.B, options string) float64 {
	b.Helper()
	// The guests have the package, and installing it here would bring a cluster daemon.
	program := filepath.Join(labDir, "rootfs/usr/bin/ping_pong")
	if v.inLab {
		program = "ping_pong"
	}
	file := freshFile()
	program += " " + options + " " + file + " 3"
	// It prints a rate each second. The first process outlasts the second, which so never runs alone.
	first := v.shell(b, 0, fmt.Sprintf("timeout %d %s; rm %s", lockSeconds+3, program, file))
	second := v.shell(b, 1, fmt.Sprintf("until [ -e %s ]; do ls >/dev/null; sleep 0.1; done; timeout %d %s", file, lockSeconds+1, program)).finish()
	first.finish()
	var sum float64
	rates := regexp.MustCompile(`(\d+) locks/sec`).FindAllStringSubmatch(strings.ReplaceAll(second.stdout, "\r", "\n"), lockSeconds)
	for _, rate := range rates {
		value, _ := strconv.ParseFloat(rate[1], 64)
		sum += value
	}
	if len(rates) == 0 {
		b.Fatalf("ping_pong: %s", second)
	}
	return sum / float64(len(rates))
}

// BenchmarkPeerPingPong compares lock calls a second between two processes, and hand-overs with data.
func BenchmarkPeerPingPong(b *testing.B) {
	atEachVenue(b, func(b *testing.B, v venue) {
		b.Helper()
		b.Run("locks", func(b *testing.B) {
			inTurns(b, func() float64 { return 2 * v.measure(b, 2, "fcntl.ping-pong", lockSeconds*time.Second)[0].OpsPerSec }, func() float64 { return v.pingPong(b, "") })
		})
		// ping_pong never syncs, so the two compare only where an unlock writes the data out anyway.
		if v.inLab {
			b.Run("hand-overs", func(b *testing.B) {
				inTurns(b, func() float64 { return v.raceRate(b, "fcntl.race-hand-over") }, func() float64 { return v.pingPong(b, "-rw") })
			})
		}
	})
}
