#!/bin/sh
# Installs locktrial, its man page and its shell completions under $DESTDIR$PREFIX.
# usage: [PREFIX=/usr/local] [DESTDIR=] [VERSION=0.1.0] scripts/install.sh [BINARY]
# With no BINARY it builds one, for $GOOS and $GOARCH if they are set.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
to=${DESTDIR:-}${PREFIX:-/usr/local}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ $# -gt 0 ]; then
	cp "$1" "$scratch/locktrial"
	cp "$1" "$scratch/native"
else
	"$root/scripts/build.sh" "$scratch/locktrial"
	# The man page and the completions come from a binary that runs here.
	(unset GOOS GOARCH && "$root/scripts/build.sh" "$scratch/native")
fi

# generate FILE ARGUMENT... installs what locktrial prints as share/FILE.
generate() {
	file=$1
	shift
	"$scratch/native" "$@" >"$scratch/generated"
	install -D -m 644 "$scratch/generated" "$to/share/$file"
}

install -D -m 755 "$scratch/locktrial" "$to/bin/locktrial"
install -D -m 644 "$root/LICENSE" "$to/share/doc/locktrial/LICENSE"
install -D -m 644 "$root/results/run.schema.json" "$to/share/doc/locktrial/run.schema.json"
install -D -m 644 -t "$to/share/doc/locktrial" "$root/docs/fencing.md"
for recipe in "$root"/fencing/*; do
	if [ -x "$recipe" ]; then mode=755; else mode=644; fi
	install -D -m $mode -t "$to/share/doc/locktrial/fencing" "$recipe"
done
generate man/man1/locktrial.1 __manual
generate bash-completion/completions/locktrial completion bash
generate zsh/site-functions/_locktrial completion zsh
generate fish/vendor_completions.d/locktrial.fish completion fish
