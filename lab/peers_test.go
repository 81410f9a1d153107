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

	"locktrial/internal/plain"
	"locktrial/results"
)

// venue is storage on which we take turns with other tools.
type venue struct {
	name, dir string
	// shell runs a command on the first or the second host.
	shell func(tb testing.TB, host int, command string) *process
	// ours runs locktrial on so many hosts.
	ours func(tb testing.TB, hosts int, args ...string) trial
}

func venues(b *testing.B) []venue {
	b.Helper()
	dir := b.TempDir() // set TMPDIR if /tmp is not on a disk
	return []venue{{
		name: "local", dir: dir,
		shell: func(tb testing.TB, _ int, command string) *process {
			tb.Helper()
			return start(tb, "sh", "-c", command)
		},
		ours: func(tb testing.TB, hosts int, args ...string) trial {
			tb.Helper()
			file := filepath.Join(tb.TempDir(), "run.json")
			args = slices.Concat([]string{binary, "run", "--out", file}, args, slices.Repeat([]string{dir}, hosts))
			return load(tb, start(tb, args...).finish(), file)
		},
	}, {
		name: "nfs42", dir: "/mnt/nfs42",
		shell: func(tb testing.TB, host int, command string) *process {
			tb.Helper()
			return start(tb, "./lab.sh", "on", "-n", []string{"a", "b"}[host], command)
		},
		ours: func(tb testing.TB, hosts int, args ...string) trial {
			tb.Helper()
			return run(tb, append(args, bothHosts("nfs42")[:hosts]...)...)
		},
	}}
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

// BenchmarkPeerFio compares the p50 of the sync call.
func BenchmarkPeerFio(b *testing.B) {
	const length = 2 * time.Second
	for _, v := range venues(b) {
		for _, pattern := range []struct{ id, options string }{{"sync.fsync", "--bs=4k --fsync=1"}, {"sync.etcd", "--bs=2300 --fdatasync=1"}} {
			b.Run(v.name+"/"+pattern.id, func(b *testing.B) {
				if v.name != "local" {
					useLab(b, oldKernel, v.name)
				}
				inTurns(b, func() float64 { return float64(v.measure(b, 1, pattern.id, length)[0].SyncLatency.P50) }, func() float64 {
					ended := v.shell(b, 0, fmt.Sprintf("fio --name=peer --directory=%s --rw=write --ioengine=psync %s --size=1g --fallocate=none "+
						"--create_on_open=1 --refill_buffers --runtime=%s --unlink=1 --output-format=json", plain.Shell(v.dir), pattern.options, length)).finish()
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
				})
			})
		}
	}
}

// BenchmarkPeerPingPong compares lock calls a second, between two processes.
func BenchmarkPeerPingPong(b *testing.B) {
	for _, v := range venues(b) {
		b.Run(v.name, func(b *testing.B) {
			// The guests have the package, and installing it here would bring a cluster daemon.
			program := filepath.Join(labDir, "rootfs/usr/bin/ping_pong")
			if v.name != "local" {
				program = "ping_pong"
				useLab(b, oldKernel, v.name)
			}
			ours := func() float64 { return 2 * v.measure(b, 2, "fcntl.ping-pong", 3*time.Second)[0].OpsPerSec }
			inTurns(b, ours, func() float64 {
				file := plain.Shell(fmt.Sprintf("%s/ping-pong-%d", v.dir, time.Now().UnixNano()))
				// It prints a rate each second. The first process outlasts the second, which so never runs alone.
				first := v.shell(b, 0, "timeout 6 "+program+" "+file+" 3; rm "+file)
				second := v.shell(b, 1, "until [ -e "+file+" ]; do ls "+plain.Shell(v.dir)+" >/dev/null; sleep 0.1; done; timeout 4.5 "+program+" "+file+" 3").finish()
				first.finish()
				var sum float64
				rates := regexp.MustCompile(`(\d+) locks/sec`).FindAllStringSubmatch(strings.ReplaceAll(second.stdout, "\r", "\n"), 3)
				for _, rate := range rates {
					value, _ := strconv.ParseFloat(rate[1], 64)
					sum += value
				}
				if len(rates) == 0 {
					b.Fatalf("ping_pong: %s", second)
				}
				return sum / float64(len(rates))
			})
		})
	}
}
