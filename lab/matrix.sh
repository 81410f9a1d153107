#!/bin/bash
# Boots the lab, runs locktrial on each filesystem, and prints the matrix.
# usage: matrix.sh BINARY DIRECTORY     (the runs are saved in DIRECTORY)
set -euo pipefail

HERE=$(dirname "$(readlink -f "$0")")
DIR=${LAB_DIR:-/var/tmp/locklab}
binary=$(readlink -f "$1") out=$2
runs=()

lab() { "$HERE/lab.sh" "$@"; }

measure() { # mount, flag...
  local mount=$1 status=0 user=()
  shift
  echo "testing $mount" >&2
  lab mount "$mount"
  runs+=("$(printf '%s/%02d-%s.json' "$out" $((${#runs[@]} + 1)) "$mount")")
  # Root would hide faults of accounts. The SMB mounts belong to root, and no other account can write there.
  [[ $mount == smb* ]] || { user=(--user app) && lab on -n a "chmod 1777 /mnt/$mount"; }
  lab on -n server sync # or its crash could lose the export itself
  lab exec "$binary" run --ssh "ssh -F $DIR/ssh_config" "${user[@]}" --bench-time 1s --label "$mount" --out "${runs[-1]}" "$@" \
    "a:/mnt/$mount" "b:/mnt/$mount" >/dev/null || status=$?
  ((status <= 1)) || { echo "the run on $mount could not tell: see ${runs[-1]}" >&2; return 1; }
}

# Each filesystem gets fresh guests, since a crash leaves traces. The timeout is twice the default NFSv4 lease.
rehearse() { # faults, mount
  local script
  printf -v script %q "$HERE/lab.sh"
  lab up
  measure "$2" --bench full --fault "$1" --fault-timeout 3m --yes \
    --hook "crash-host=$script crash a" --hook "restore-host=$script boot a && $script mount $2" \
    --hook "crash-server=$script crash server" --hook "restore-server=$script boot server && $script on -n server storage serve"
}

exec 9>"$DIR.lock" && flock 9
{
  trap 'lab down' EXIT
  mkdir -p "$out" && rm -f "$out"/[0-9][0-9]-*.json
  lab build
  for mount in nfs3 nfs40 nfs41 nfs42 smb3; do rehearse partition,server-crash,host-crash $mount; done
  lab up
  for mount in nfs3-nolock nfs3-local-flock smb3-nobrl; do measure $mount; done
  # A cluster has no server, and it answers a partition by fencing a node, which is a host crash.
  for mount in gfs2 ocfs2-o2cb ocfs2-pcmk; do rehearse host-crash $mount; done
} 9>&-
"$binary" report "${runs[@]}"
