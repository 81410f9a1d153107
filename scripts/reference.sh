#!/bin/sh
# Puts the runs that lab/matrix.sh saved in results/reference, and from all that is there rebuilds the README's
# matrix, the table of applications and the screenshot.
# usage: scripts/reference.sh DIRECTORY
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
reference=$root/results/reference

# Only failures keep a transcript and their calls, and the lab's ssh command means nothing elsewhere.
mkdir -p "$reference"
for run in "$1"/*.json; do
	jq -c 'del(.settings.reach, .result) | .verdicts = []
		| .probes |= map(if .status == "fail" then .steps_left_out += ([(.steps | length) - 8, 0] | max) | .steps |= .[-8:] else del(.steps, .pairs, .calls) end)
		| del(.traces[].rpcs, .traces[].syscalls, .benchmarks[].rpcs[]?.latency.histogram, .benchmarks[].sync_latency.histogram)' \
		"$run" >"$reference/${run##*/}"
done

(cd "$root" && go generate ./cmd/locktrial)
"$root/scripts/screenshot.sh" "$reference"/*.json
