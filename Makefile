VERSION ?= 0.1.0
export VERSION

LINTER_VERSION := v2.15.0
LINTER := $(abspath $(shell go env GOCACHE)/../locktrial)/golangci-lint-$(LINTER_VERSION)
# These need root, QEMU or other programs. One package at a time, since there is one lab.
LAB_TEST := go test -tags lab -count=1 -p 1
LAB_PACKAGES := ./internal/tracing ./internal/report ./packaging ./lab/...
LAB_BENCH := $(LAB_TEST) -run '^$$' -timeout 1h
SHELL_SCRIPTS := .ci/run lab/*.sh lab/guest-* lab/initrd-init scripts/*.sh internal/transport/bootstrap.sh

.PHONY: build test lint generate test-lab test-lab-full lab-matrix reference bench bench-peers dist install clean

build:
	scripts/build.sh bin/locktrial

test:
	@command -v gcc >/dev/null || { echo "make test needs gcc, for the race detector and to compare lockf with libc's" >&2; exit 1; }
	@echo '#include <unistd.h>' | gcc -E - >/dev/null 2>&1 || { echo "make test needs libc's headers: libc6-dev or glibc-devel" >&2; exit 1; }
	CGO_ENABLED=1 go test -race ./...

lint: $(LINTER)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted" >&2; exit 1; }
	go vet -tags lab ./...
	GOARCH=arm64 go vet ./...
	$(LINTER) run
	shellcheck $(SHELL_SCRIPTS)

$(LINTER):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	mv $(@D)/golangci-lint $@

# The eBPF objects, the run file's schema, and the references of probes and commands.
generate:
	go generate ./...

test-lab:
	$(LAB_TEST) -timeout 40m $(LAB_PACKAGES)

test-lab-full:
	LAB_FULL=1 $(LAB_TEST) -timeout 4h $(LAB_PACKAGES)

lab-matrix: build
	lab/matrix.sh bin/locktrial bin/matrix

# The saved runs in results/reference, and the README's matrix and the screenshot that are made of them.
reference: lab-matrix
	scripts/reference.sh bin/locktrial bin/matrix

bench:
	$(LAB_BENCH) -bench Speed -benchtime 2x ./lab
	$(LAB_BENCH) -bench TracedCall -benchtime 40x ./internal/tracing
	$(LAB_BENCH) -bench Million -benchtime 1x -cpu 1 ./internal/tracing
	$(LAB_BENCH) -bench TracedNFS -benchtime 1x ./lab

bench-peers:
	$(LAB_BENCH) -bench Peer -benchtime 4x ./lab

dist:
	scripts/dist.sh dist

install:
	PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' scripts/install.sh

clean:
	rm -rf bin dist
