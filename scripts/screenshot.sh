#!/bin/sh
# Writes docs/report.png, the top of the HTML report on the runs.
# usage: [CHROMIUM=chromium] [OUT=docs/report.png] [SIZE=1280,842] scripts/screenshot.sh RUN.json...
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
out=${OUT:-$root/docs/report.png}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$root/scripts/build.sh" "$scratch/locktrial"
"$scratch/locktrial" report --out "$scratch/report.html" "$@"

set -- --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
	--disable-component-update --disable-sync --hide-scrollbars --user-data-dir="$scratch/profile"
# Chromium's sandbox refuses to start as root.
[ "$(id -u)" != 0 ] || set -- "$@" --no-sandbox
"${CHROMIUM:-chromium}" "$@" --window-size="${SIZE:-1280,842}" --screenshot="$scratch/report.png" \
	"file://$scratch/report.html" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2 && exit 1; }
cp "$scratch/report.png" "$out"
