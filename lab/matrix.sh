#!/bin/bash
# Boots the lab, runs locktrial on each filesystem, and prints the matrix.
# usage: matrix.sh BINARY DIRECTORY [MOUNT...]     (the runs are saved in DIRECTORY; by default, those of every mount)
set -euo pipefail

HERE=$(dirname "$(readlink -f "$0")")
DIR=${LAB_DIR:-/var/tmp/locklab}
MOUNTS=(nfs3 nfs40 nfs41 nfs42 smb3 nfs3-nolock nfs3-local-flock smb3-nobrl gfs2 ocfs2-o2cb ocfs2-pcmk
  ganesha ksmbd gluster gluster-tuned moosefs moosefs-tuned cephfs)
binary=$(readlink -f "$1") out=$2
shift 2
(($#)) || set -- "${MOUNTS[@]}"
runs=()

lab() { "$HERE/lab.sh" "$@"; }

measure() { # mount, flag...
  local mount=$1 status=0 user=() place
  shift
  echo "testing $mount" >&2
  lab mount "$mount"
  place=$(printf '%s\n' "${MOUNTS[@]}" | grep -nx -- "$mount")
  runs+=("$(printf '%s/%02d-%s.json' "$out" "${place%:*}" "$mount")")
  # Root would hide faults of accounts. The SMB mounts belong to root, and no other account can write there.
  [[ $mount == *smb* ]] || { user=(--user app) && lab on -n a "chmod 1777 /mnt/$mount"; }
  lab on -n server sync # or its crash could lose the export itself
  lab exec "$binary" run --ssh "ssh -F $DIR/ssh_config" "${user[@]}" --bench-time 1s --label "$mount" --out "${runs[-1]}" "$@" \
    "a:/mnt/$mount" "b:/mnt/$mount" >/dev/null || status=$?
  ((status <= 1)) || { echo "the run on $mount could not tell: see ${runs[-1]}" >&2; return 1; }
}

# Each filesystem gets fresh guests, since a crash leaves traces. The timeout is twice the default NFSv4 lease.
rehearse() { # faults, mount, flag...
  local script server=server serve
  printf -v script %q "$HERE/lab.sh"
  case $2 in
  ganesha | gluster* | moosefs* | cephfs) server=${2%%-*} serve=true ;;
  ksmbd) serve="$script on -n server storage serve-ksmbd" ;;
  *) serve="$script on -n server storage serve" ;;
  esac
  lab up
  measure "$2" --bench full --fault "$1" --fault-timeout "${LAB_FAULT_TIMEOUT:-3m}" --yes "${@:3}" \
    --hook "crash-host=$script crash a" --hook "restore-host=$script boot a && $script mount $2" \
    --hook "crash-server=$script crash $server" --hook "restore-server=$script boot $server && $serve"
}

# The built-in partition refuses MooseFS, whose chunk servers a client cannot list.
cut_by_hand() {
  local rules='add table ip cut; add chain ip cut out { type filter hook output priority 0; }; add chain ip cut in { type filter hook input priority 0; }'
  rules+='; add rule ip cut out tcp dport 9419-9422 drop; add rule ip cut in tcp sport 9419-9422 drop'
  rehearse "$@" --hook "cut=${HERE@Q}/lab.sh on -n a \"nft '$rules'\"" --hook "heal=${HERE@Q}/lab.sh on -n a nft delete table ip cut"
}

exec 9>"$DIR.lock" && flock 9
{
  trap 'lab down' EXIT
  mkdir -p "$out"
  LAB_SERVERS=1 lab build
  for mount; do
    case $mount in
    nfs3-* | smb3-*) lab up && measure "$mount" ;;
    # A cluster has no server, and it answers a partition by fencing a node, which is a host crash.
    gfs2 | ocfs2-*) rehearse host-crash "$mount" ;;
    moosefs*) cut_by_hand partition,server-crash,host-crash "$mount" ;;
    *) rehearse partition,server-crash,host-crash "$mount" ;;
    esac
  done
} 9>&-
"$binary" report "${runs[@]}"
