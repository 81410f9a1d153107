#!/bin/sh
# Builds the static binary, for $GOOS and $GOARCH if they are set.
# usage: [VERSION=0.1.0] scripts/build.sh FILE
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
case $1 in /*) out=$1 ;; *) out=$PWD/$1 ;; esac

# -buildvcs is spelt out so that no GOFLAGS keeps the commit out of the version.
# The tag drops a Markdown parser that nothing uses, and that each worker would initialise.
CGO_ENABLED=0 exec go build -C "$root" -tags urfave_cli_no_docs -trimpath -buildvcs=auto -o "$out" \
	-ldflags "-s -w -X locktrial/internal/base/version.release=${VERSION:-0.1.0}" ./cmd/locktrial
