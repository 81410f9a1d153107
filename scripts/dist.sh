#!/bin/sh
# Builds the tarballs for Linux, macOS and Windows, the debs and rpms, and their checksums.
# One commit and one Go release give the same bytes anywhere.
# usage: [VERSION=0.1.0] scripts/dist.sh [DIRECTORY]     (default: dist)
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/dist}"
out=$(cd "${1:-$root/dist}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ -z "${SOURCE_DATE_EPOCH:-}" ] && ! SOURCE_DATE_EPOCH=$(git -C "$root" log -1 --format=%ct); then
	echo "dist.sh: outside a git checkout, set SOURCE_DATE_EPOCH to the release's time" >&2
	exit 1
fi
export SOURCE_DATE_EPOCH VERSION="${VERSION:-0.1.0}" LC_ALL=C TZ=UTC
umask 022

GOBIN=$scratch go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

export GOAMD64=v1 GOARM64=v8.0
mkdir "$scratch/made"
for arch in amd64 arm64; do
	GOOS=linux GOARCH=$arch "$root/scripts/build.sh" "$scratch/agent-linux-$arch"
done

for platform in linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64; do
	name=locktrial_${VERSION}_$platform os=${platform%_*} arch=${platform#*_}
	GOOS=$os GOARCH=$arch DESTDIR=$scratch PREFIX=/$name "$root/scripts/install.sh"
	if [ "$os" = windows ]; then
		mv "$scratch/$name/bin/locktrial" "$scratch/$name/bin/locktrial.exe"
	else
		# These are sent to the hosts that cannot run bin/locktrial.
		install -D -t "$scratch/$name/lib/locktrial" "$scratch"/agent-linux-*
		[ "$os" != linux ] || rm "$scratch/$name/lib/locktrial/agent-linux-$arch"
	fi
	tar -C "$scratch" --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
		-cf "$scratch/made/$name.tar" "$name"
	gzip -n "$scratch/made/$name.tar" "$scratch/$name/share/man/man1/locktrial.1"
	[ "$os" = linux ] || continue
	for packager in deb rpm; do
		(cd "$scratch/$name" && ARCH=$arch "$scratch/nfpm" package \
			--config "$root/packaging/nfpm.yaml" --packager $packager --target "$scratch/made/" >/dev/null)
	done
done

cd "$scratch/made"
sha256sum locktrial* >SHA256SUMS
cp ./* "$out/"
cat SHA256SUMS
