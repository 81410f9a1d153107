# shellcheck shell=sh
# Starts locktrial on a host that has only sh and busybox. The coordinator feeds this to sh on
# stdin, followed by a call of start, and sends nothing more until it is asked.

say() { printf '\n@locktrial %s\n' "$*"; }

# Reads the mount table instead of the directory, since a network mount may hang. Sets $options to the mount's.
on_local_filesystem() {
  longest='' type=''
  while read -r _ point kind flags _; do
    case $1/ in "${point%/}"/*) [ ${#point} -lt ${#longest} ] || longest=$point type=$kind options=$flags ;; esac
  done </proc/mounts
  case $type in
  fuse*overlay*) ;;
  nfs* | cifs | smb* | fuse* | gfs2 | ocfs2 | ceph | lustre | gpfs | beegfs | afs | autofs | virtiofs) return 1 ;;
  esac
}

# Sets $cache to a directory under $1 that only we can write, or $why to the reason that there is none.
try_cache() {
  why='is not on a local filesystem'
  on_local_filesystem "$1" || return
  why='does not exist'
  cache=$(cd -P "$1" 2>/dev/null && pwd -P) || return
  why='is not on a local filesystem'
  on_local_filesystem "$cache" || return
  cache=$cache/locktrial-$(id -u)
  why='is not writable'
  [ -d "$cache" ] || mkdir -m 700 "$cache" 2>/dev/null || [ -d "$cache" ] || return
  why="has a ${cache##*/} that is not ours"
  # shellcheck disable=SC3067 # dash, busybox and bash all have -O
  [ ! -L "$cache" ] && [ -O "$cache" ] || return
  why='is not writable'
  chmod 700 "$cache" 2>/dev/null && true 2>/dev/null >>"$cache/exec-test" && chmod 700 "$cache/exec-test" || return
  why='does not let programs run'
  case ,$options, in *,noexec,*) why='is mounted noexec' ;; esac
  # Only running the empty script tells: busybox's test -x reads no more than the mode.
  "$cache/exec-test" 2>/dev/null || { rm -f "$cache/exec-test"; rmdir "$cache" 2>/dev/null; return 1; }
}

find_cache() {
  if [ -n "${LOCKTRIAL_CACHE:-}" ]; then set -- "$LOCKTRIAL_CACHE"; else set -- /var/tmp /tmp "${HOME:-}" "${XDG_RUNTIME_DIR:-}" /dev/shm; fi
  tried=
  for base; do
    [ -n "$base" ] || continue
    try_cache "$base" && return
    tried="$tried, $base $why"
  done
  say "no-cache ${tried#, }"
  return 1
}

verified() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$hash  -" ]; }

# The arguments are the binaries on offer, each as a machine, a hash and a size.
fetch() {
  machine=$(uname -m)
  while [ $# -gt 0 ] && [ "$(uname -s)/$machine" != "Linux/$1" ]; do shift 3; done
  [ $# -gt 0 ] || { say "other-machine $(uname -s) $machine"; return 1; }
  hash=$2 size=$3
  command -v sha256sum >/dev/null || { say "no-cache it has no sha256sum to verify it with"; return 1; }
  find_cache || return
  binary=$cache/$hash/locktrial
  verified "$binary" && touch "$cache/$hash" && return
  find "$cache" -mindepth 1 -maxdepth 1 -type d -mtime +7 -exec rm -rf {} \; 2>/dev/null
  mkdir -p "$cache/$hash" && part=$(mktemp "$binary.XXXXXX") || return
  say "send $machine"
  if ! { head -c "$size" >"$part" && verified "$part" && chmod 755 "$part" && mv -f "$part" "$binary"; }; then
    rm -f "$part"
    say "no-cache it did not arrive whole in $cache, which may be full"
    return 1
  fi
}

start() {
  # What came before this, on either stream, is from the login and explains no later failure.
  say shell
  say shell >&2
  [ ! -t 0 ] || { say terminal; return 1; }
  binary=$1 sudo=$2 command=$3
  shift 3
  if [ -z "$binary" ]; then
    fetch "$@" || return
  elif ! binary=$(command -v "$binary"); then # sudo would search its own secure_path
    say not-installed
    return 1
  fi
  say "starting $binary"
  [ -z "$sudo" ] || exec sudo -n -- "$binary" "$command"
  exec "$binary" "$command"
}
