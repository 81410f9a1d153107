#!/bin/bash
# Boots the lab, runs locktrial on each filesystem, and prints the matrix.
# usage: matrix.sh BINARY DIRECTORY [MOUNT[@KERNEL]...]     (the runs are saved in DIRECTORY; by default, those of every mount)
set -euo pipefail

HERE=$(dirname "$(readlink -f "$0")")
DIR=${LAB_DIR:-/var/tmp/locklab}
MOUNTS=(nfs3 nfs40 nfs41 nfs42 smb3 nfs3-nolock nfs3-local-flock smb3-nobrl gfs2 ocfs2-o2cb ocfs2-pcmk
  ganesha ksmbd@6.12 ksmbd-tuned@6.12 gluster gluster-tuned moosefs moosefs-tuned cephfs cephfs@6.12 cephfs@5.10
  nfs42-krb5 virtiofs sshfs bindfs bindfs-tuned mergerfs gocryptfs seaweedfs s3fs rclone)
binary=$(readlink -f "$1") out=$2
shift 2
(($#)) || set -- "${MOUNTS[@]}"
runs=()

lab() { "$HERE/lab.sh" "$@"; }

# Runs on $mount, and saves $run.
measure() { # flag...
  local status=0 user=()
  lab mount "$mount"
  # Root would hide faults of accounts. The SMB mounts belong to root, and no other account can write there.
  # gocryptfs 2.3 gives other accounts EPERM at random.
  [[ $mount == *smb* || $mount == gocryptfs ]] || user=(--user app)
  case $mount in gluster* | moosefs* | cephfs | gfs2 | ocfs2* | seaweedfs) lab on -n a "chmod 1777 /mnt/$mount" ;; esac
  lab on -n server sync # or its crash could lose the export itself
  lab exec "$binary" run --ssh "ssh -F $DIR/ssh_config" "${user[@]}" --bench-time 1s --label "$column" --out "$run" "$@" \
    "a:/mnt/$mount" "b:/mnt/$mount" >/dev/null || status=$?
  ((status <= 1)) || { echo "the run on $mount could not tell: see $run" >&2; return 1; }
}

# The timeout is twice the default NFSv4 lease.
rehearse() { # faults, flag...
  local script server=server serve
  printf -v script %q "$HERE/lab.sh"
  case $mount in
  ganesha | gluster* | moosefs* | cephfs) server=${mount%%-*} serve=true ;;
  ksmbd*) serve="$script on -n server storage serve-ksmbd" ;;
  *) serve="$script on -n server storage serve" ;;
  esac
  measure --bench full --fault "$1" --fault-timeout "${LAB_FAULT_TIMEOUT:-3m}" --yes "${@:2}" \
    --hook "crash-host=$script crash a" --hook "restore-host=$script boot a && $script mount $mount" \
    --hook "crash-server=$script crash $server" --hook "restore-server=$script boot $server && $serve"
}

# Ceph evicts the host that is cut off, so no fault can follow a partition. That gets a second run, which is merged into $run.
rehearse_ceph() {
  rehearse server-crash,host-crash
  run=$run.more measure --bench off --only '*-partition' --fault partition --fault-timeout 1m --yes
  "$binary" report --merge "$run" "$run.more" --out "$run.merged.json" >/dev/null || (($? == 1))
  mv "$run.merged.json" "$run" && rm "$run.more"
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
  for column; do
    echo "testing $column" >&2
    IFS=@ read -r mount kernel <<<"$column"
    kernel=${kernel:-${LAB_KERNEL:-}}
    place=$(printf '%s\n' "${MOUNTS[@]}" | grep -nx -- "$column")
    printf -v run '%s/%02d-%s.json' "$out" "${place%:*}" "$column"
    runs+=("$run")
    # Each filesystem gets fresh guests, since a crash leaves traces.
    LAB_KERNEL=$kernel LAB_SERVERS=1 lab build
    LAB_KERNEL=$kernel lab up
    case $mount in
    nfs3-* | smb3-* | *-krb5 | virtiofs* | sshfs | bindfs* | mergerfs | gocryptfs | seaweedfs | s3fs | rclone) measure ;;
    # A cluster has no server, and it answers a partition by fencing a node, which is a host crash.
    gfs2 | ocfs2-*) rehearse host-crash ;;
    # After the flock calls of the generated programs, a MooseFS master that crashes cannot replay its change log.
    moosefs*) cut_by_hand partition,server-crash,host-crash --skip '*.generated' ;;
    cephfs) rehearse_ceph ;;
    *) rehearse partition,server-crash,host-crash ;;
    esac
  done
} 9>&-
"$binary" report "${runs[@]}"
