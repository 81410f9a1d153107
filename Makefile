VERSION ?= 0.1.0
LINTER_VERSION := v2.15.0
LINTER := bin/golangci-lint-$(LINTER_VERSION)
LAB_TEST := go test -tags lab -count=1 -p 1

.PHONY: build test lint generate test-lab test-lab-full lab-matrix reference bench bench-peers dist install clean

build:
	CGO_ENABLED=0 go build -tags urfave_cli_no_docs -trimpath -ldflags '-s -w -X locktrial/internal/version.release=$(VERSION)' -o bin/locktrial ./cmd/locktrial
