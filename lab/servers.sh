# shellcheck shell=bash
# The part of lab.sh that runs the servers of native-server. They cost no emulated CPU, and killing one is its crash.

SERVER_PACKAGES="nfs-ganesha nfs-ganesha-vfs glusterfs-server moosefs-master moosefs-chunkserver ceph-mon ceph-osd ceph-mds netbase mount"
NATIVE_SERVERS=(ganesha gluster moosefs cephfs seaweedfs)

build_servers() {
  [[ -d $DIR/servers ]] || bootstrap "$DIR/servers" "$SERVER_PACKAGES"
  install -m 755 "$HERE/native-server" "$DIR/servers/usr/local/bin/"
  # Debian has no SeaweedFS. One binary is its server and its client.
  if [[ ! -d $ROOTFS/opt/seaweedfs ]]; then
    MAMBA_ROOT_PREFIX=$DIR/mamba micromamba create -q -y -p "$DIR/seaweedfs" -c conda-forge seaweedfs=4.18
    install "$DIR/seaweedfs/bin/weed" "$DIR/servers/usr/local/bin/"
    install -D "$DIR/seaweedfs/bin/weed" "$ROOTFS/opt/seaweedfs/weed"
  fi
  # ksmbd's package would remove Samba, so it is only unpacked beside it.
  [[ -d $ROOTFS/opt/ksmbd ]] || (cd "$DIR" && apt-get download -qq ksmbd-tools && dpkg -x ksmbd-tools_*.deb rootfs/opt/ksmbd && rm ksmbd-tools_*.deb) 2>>"$DIR/build.log"
}

is_native() { [[ " ${NATIVE_SERVERS[*]} " == *" $1 "* ]]; }

# Prints the pid of a server's unshare, if it is running.
server_pid() {
  local pid
  pid=$(cat "$DIR/$1.pid" 2>/dev/null) && grep -qs "$DIR/srv/$1" "/proc/$pid/cmdline" && echo "$pid"
}

start_server() { # server, and at its first start the variant of its settings
  ! server_pid "$1" >/dev/null || return 0
  [[ -d $DIR/servers ]] || { echo "$1 is not installed: run LAB_SERVERS=1 lab.sh build" >&2; return 1; }
  local state=$DIR/srv/$1
  mkdir -p "$state" && rm -f "$state/ready"
  [[ -f $state/variant ]] || echo "${2:-}" >"$state/variant"
  # shellcheck disable=SC2016 # the inner shell expands its own arguments
  setsid ip netns exec "$NS" unshare --mount --uts --pid --kill-child sh -ec '
    mount --bind "$1" "$1"; mount --bind "$2" "$1/srv"; mount --rbind /dev "$1/dev"; mount -t proc proc "$1/proc"; mount -t sysfs sys "$1/sys"
    mount -t tmpfs run "$1/run"; hostname localhost; exec chroot "$1" native-server "$3"' sh "$DIR/servers" "$state" "$1" </dev/null >"$DIR/$1.console" 2>&1 9>&- &
  echo $! >"$DIR/$1.pid"
  until [[ -f $state/ready ]]; do
    kill -0 $! 2>/dev/null || { echo "$1 did not start: see $DIR/$1.console" >&2; return 1; }
    sleep 0.2
  done
}

crash_server() {
  local pid init
  if pid=$(server_pid "$1"); then
    read -r init <"/proc/$pid/task/$pid/children" || true
    kill -KILL "$init"
    # PID 1 of a namespace goes only after all its other processes have, with their ports and their locks.
    while [[ -d /proc/$init ]]; do sleep 0.05; done
  fi
  rm -f "$DIR/$1.pid"
}

# QEMU takes this device only at its start, and only with memory that virtiofsd can map. Each daemon ends with its guest.
reboot_with_virtiofs() { # variant of the settings
  local guest socket options=()
  [[ $1 != tuned ]] || options=(-o flock -o posix_lock -o cache=none)
  install -d -m 1777 "$DIR/srv/virtiofs"
  for guest in a b; do
    socket=$DIR/srv/virtiofs-$guest.socket
    on -n "$guest" sync && crash "$guest"
    setsid /usr/lib/qemu/virtiofsd --socket-path="$socket" -o source="$DIR/srv/virtiofs" "${options[@]}" </dev/null >"$DIR/virtiofs-$guest.console" 2>&1 9>&- &
    until [[ -S $socket ]]; do sleep 0.1; done
    boot "$guest" qemu-system-x86_64 -object memory-backend-memfd,id=ram,size=1G,share=on -machine memory-backend=ram \
      -chardev "socket,id=share,path=$socket" -device vhost-user-fs-pci,chardev=share,tag=share
  done
  await a && await b
}
