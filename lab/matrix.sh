#!/bin/bash
# Boots the lab, runs locktrial on each filesystem, and prints the matrix.
# usage: matrix.sh BINARY DIRECTORY     (the runs are saved in DIRECTORY)
set -euo pipefail

HERE=$(dirname "$(readlink -f "$0")")
DIR=${LAB_DIR:-/var/tmp/locklab}
binary=$(readlink -f "$1") out=$2
runs=()

measure() { # mount...
  local mount status
  "$HERE/lab.sh" up
  for mount in "$@"; do
    echo "testing $mount" >&2
    "$HERE/lab.sh" mount "$mount"
    runs+=("$(printf '%s/%02d-%s.json' "$out" $((${#runs[@]} + 1)) "$mount")")
    status=0
    "$HERE/lab.sh" exec "$binary" run --ssh "ssh -F $DIR/ssh_config" --bench-time 1s --label "$mount" --out "${runs[-1]}" \
      "a:/mnt/$mount" "b:/mnt/$mount" >/dev/null || status=$?
    ((status <= 1)) || { echo "the run on $mount could not tell: see ${runs[-1]}" >&2; return 1; }
  done
}

exec 9>"$DIR.lock" && flock 9
{
  trap '"$HERE/lab.sh" down' EXIT
  mkdir -p "$out" && rm -f "$out"/[0-9][0-9]-*.json
  "$HERE/lab.sh" build
  measure nfs3 nfs40 nfs41 nfs42 smb3 nfs3-nolock nfs3-local-flock smb3-nobrl gfs2 ocfs2-o2cb
  measure ocfs2-pcmk # one kernel runs only one OCFS2 stack
} 9>&-
"$binary" report "${runs[@]}"
