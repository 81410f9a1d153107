VERSION ?= 0.1.0
export VERSION

LINTER_VERSION := v2.15.0
LINTER := $(abspath $(shell go env GOCACHE)/../locktrial)/golangci-lint-$(LINTER_VERSION)
# The race detector makes every worker that a test starts ten times slower. So it watches one test of each kind of
# concurrent code: connections, scenes side by side, races, a rehearsal and a soak.
WITH_RACE := -run 'TestTwoRunsShare|TestAnInterrupted|TestEachRaceFindsItsDefect/(fcntl|fs.race-rename-over)|TestALockThatLapses' ./internal/runner/... ./probes
# These need root, QEMU or other programs. One package at a time, since there is one lab.
LAB_TEST := go test -tags lab -count=1 -p 1
LAB_BENCH := LAB_FULL=1 $(LAB_TEST) -run '^$$' -timeout 1h
SHELL_SCRIPTS := .ci/run $(filter-out fencing/watchdog.conf,$(wildcard fencing/*)) lab/testdata/broker.init lab/*.sh lab/guest-* lab/native-server lab/initrd-init scripts/*.sh internal/remote/transport/bootstrap.sh

.PHONY: build test test-race lint linter generate test-system test-lab test-lab-full programs lab-matrix reference bench bench-peers dist install clean

build:
	scripts/build.sh bin/locktrial

# Most tests wait more than they compute, so more run at once than there are CPUs. Lint runs vet.
test:
	@command -v gcc >/dev/null || { echo "make test needs gcc, to compare lockf with libc's" >&2; exit 1; }
	@echo '#include <unistd.h>' | gcc -E - >/dev/null 2>&1 || { echo "make test needs libc's headers: libc6-dev or glibc-devel" >&2; exit 1; }
	go test -vet=off -p 3 -parallel 4 ./...

# By default the race detector makes every process, and so every worker, sleep for a second at its exit.
test-race: export CGO_ENABLED=1
test-race: export GORACE=atexit_sleep_ms=0
test-race:
	go test -race ./internal/remote/... ./internal/host/worker
	go test -race -parallel 4 $(WITH_RACE)

lint: $(LINTER)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted" >&2; exit 1; }
	go vet -tags lab ./...
	GOARCH=arm64 go vet ./...
	$(LINTER) run
	shellcheck $(SHELL_SCRIPTS)

linter: $(LINTER)

$(LINTER):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	mv $(@D)/golangci-lint $@

# The eBPF objects, the run file's schema, the references of probes and commands, and the tables of the reference runs.
generate:
	go generate ./...

# eBPF on this machine's kernel, reports in a browser, the packages, and the scripts for vendors.
test-system:
	$(LAB_TEST) ./internal/host/tracing ./internal/report ./packaging
	$(LAB_TEST) -parallel 12 -run TestTheScript ./probes

test-lab:
	$(LAB_TEST) -timeout 40m ./lab/...

test-lab-full: test-system
	LAB_FULL=1 $(LAB_TEST) -timeout 4h ./lab/...

# Real programs on two hosts. What they did is saved in results/reference, and the profiles are held against it.
programs:
	LAB_FULL=1 LAB_SERVERS=1 LAB_PROGRAMS=1 $(LAB_TEST) -timeout 4h -run TestOutcomes ./lab
	go test ./lab/outcomes -update

lab-matrix: build
	lab/matrix.sh bin/locktrial bin/matrix $(MOUNTS)

# The saved runs in results/reference, and the README's matrix and the screenshot that are made of them.
reference: lab-matrix
	scripts/reference.sh bin/matrix

bench:
	$(LAB_BENCH) -bench Speed -benchtime 2x ./lab
	$(LAB_BENCH) -bench Check -benchtime 3x ./internal/race ./internal/generated
	$(LAB_BENCH) -bench OverANetwork -benchtime 1x ./lab/defects
	$(LAB_BENCH) -bench History -benchtime 1x ./internal/report/history
	$(LAB_BENCH) -bench 'Fleet|Check' -benchtime 1x ./cmd/locktrial
	$(LAB_BENCH) -bench TracedCall -benchtime 40x ./internal/host/tracing
	$(LAB_BENCH) -bench Million -benchtime 1x -cpu 1 ./internal/host/tracing
	$(LAB_BENCH) -bench Watched -benchtime 9x ./lab/observe
	$(LAB_BENCH) -bench TracedNFS -benchtime 1x ./lab

bench-peers:
	$(LAB_BENCH) -bench Peer -benchtime 4x ./lab

dist:
	scripts/dist.sh dist

install:
	PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' scripts/install.sh

clean:
	rm -rf bin dist
