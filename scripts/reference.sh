#!/bin/sh
# Rebuilds results/reference from the runs that lab/matrix.sh saved, and from that the README's matrix
# and the screenshot.
# usage: scripts/reference.sh BINARY DIRECTORY
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
reference=$root/results/reference
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Only failures keep a transcript, and the lab's ssh command means nothing elsewhere.
mkdir -p "$reference" && rm -f "$reference"/*.json
for run in "$2"/*.json; do
	jq -c 'del(.settings.reach, .result) | .verdicts = []
		| .probes |= map(if .status == "fail" then .steps |= .[-8:] else del(.steps, .pairs) end)
		| del(.traces[].rpcs, .traces[].syscalls, .benchmarks[].rpcs[]?.latency.histogram, .benchmarks[].sync_latency.histogram)' \
		"$run" >"$reference/${run##*/}"
done

"$1" report --format markdown "$reference"/*.json | sed '/^fail: /q' >"$scratch/matrix"
sed -i -e "/^<!-- matrix/r $scratch/matrix" -e '/^<!-- matrix/,/^<!-- end/{/^<!--/!d}' "$root/README.md"
"$root/scripts/screenshot.sh" "$reference"/*.json
