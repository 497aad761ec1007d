#!/bin/bash
# Throwaway systemd nodes: an overlayfs root, namespaces of their own, and a bridge that reaches nothing else.
#
#   node.sh LAB open              make the bridge (10.77.0.1, in the network namespace LAB)
#   node.sh LAB up NODE N         boot NODE at 10.77.0.N, from its disk if it has one
#   node.sh LAB exec NODE CMD...  run a program in it
#   node.sh LAB down NODE         power it off and keep its disk
#   node.sh LAB close             end all nodes and delete everything
#   node.sh LAB hold              open, print "ready", and close when standard input ends
set -euo pipefail
umask 022

usage() { sed -n '4,9s/^# *//p' "$0" >&2; exit 2; }
[[ $# -ge 2 && $1 =~ ^[a-z0-9-]+$ && ${3:-node} =~ ^[a-z0-9-]+$ ]] || usage

self=$(realpath "$0")
material=${KMASTER_LAB:-/var/tmp/kmaster-lab}
lab=$1 action=$2 node=${3:-}
run=$material/runs/$lab
cgroups=$(findmnt -n -f -t cgroup2 -o TARGET)/$lab

# Nodes lose the capabilities that no namespace confines: the clock, modules, raw devices, kexec, the kernel log.
confined=(
  env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 container=lab
  setpriv --bounding-set -sys_time,-sys_module,-sys_rawio,-sys_boot,-syslog,-wake_alarm,-audit_control,-audit_read
)

# within SECONDS CMD... repeats a command until it succeeds.
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# init_pid prints the node's PID 1 as this machine sees it. The cgroup check rules out a reused id.
init_pid() {
  local pid
  pid=$(cat "$run/nodes/$node/pid" 2>/dev/null) &&
    grep -qsE "^0::/$lab/$node(/|$)" "/proc/$pid/cgroup" &&
    echo "$pid"
}

systemd_listens() {
  local pid
  pid=$(init_pid) && grep -qsx systemd "/proc/$pid/comm" && [ -S "/proc/$pid/root/run/systemd/private" ]
}

is_empty() { grep -q 'populated 0' "$cgroups/$node/cgroup.events"; }

open_lab() {
  [ -d "$material/images" ] || { echo "$material is not set up: run test/lab/setup.sh" >&2; exit 1; }
  mkdir -p "$run/share" "$run/nodes"
  ip netns add "$lab"
  ip -n "$lab" -batch - <<IP
link add br0 type bridge
link set br0 address 02:77:00:00:00:01
addr add 10.77.0.1/24 dev br0
link set br0 up
link set lo up
IP
}

close_lab() {
  for node in $(ls "$run/nodes" 2>/dev/null); do kill_node; done
  [ ! -e "/run/netns/$lab" ] || ip netns del "$lab"
  [ ! -d "$cgroups" ] || rmdir "$cgroups"
  rm -rf --one-file-system "$run"
}

boot_node() {
  local number=$1 disk=$run/nodes/$node
  ! init_pid >/dev/null || { echo "$node is up already" >&2; exit 1; }
  mkdir -p "$disk"/{upper,work,root} "$cgroups/$node"
  ip netns add "$lab.$node"
  ip -n "$lab" link add "v-$node" master br0 up type veth \
    peer name eth0 address "$(printf 02:77:00:00:00:%02x "$number")" netns "$lab.$node"
  ip -n "$lab.$node" -batch - <<IP
addr add 10.77.0.$number/24 dev eth0
link set eth0 up
link set lo up
IP
  (
    echo $BASHPID >"$cgroups/$node/cgroup.procs"
    exec setsid nsenter --net="/run/netns/$lab.$node" "$self" "$lab" power "$node" "$number"
  ) </dev/null >"$disk/boot.log" 2>&1 &
  within 60 systemd_listens || { cat "$disk/boot.log" >&2; exit 1; }
  timeout 120 "$self" "$lab" exec "$node" sh -c 'systemctl is-system-running --wait || ! systemctl --failed'
}

# keep_powered boots the node again after each reboot. Its systemd may not call reboot(2), and so only exits.
keep_powered() {
  while
    unshare --mount --uts --ipc --pid --cgroup --fork "$self" "$lab" init "$node" "$1" || true
    [ -e "$run/nodes/$node/upper/lab-reboot" ]
  do
    find "$cgroups/$node" -mindepth 1 -depth -type d -exec rmdir {} + || true
  done
}

mount_disks() {
  local disk=$1 name
  mount -t overlay overlay -o "lowerdir=$(realpath "$material/base"),upperdir=$disk/upper,workdir=$disk/work" "$disk/root"
  cd "$disk/root"
  for name in docker containerd kubelet; do # overlayfs cannot be the upper layer of another overlayfs
    mkdir -p "$disk/volumes/$name" "var/lib/$name"
    mount --bind "$disk/volumes/$name" "var/lib/$name"
  done
  mkdir -p srv/{repo,kube,images,share}
  for name in repo kube images; do mount --bind -o ro "$material/$name" "srv/$name"; done
  mount --bind -o ro "$run/share" srv/share
}

mount_kernel() {
  local device name major minor setting
  mount -t tmpfs -o mode=755 tmpfs run
  mount -t tmpfs -o mode=755 tmpfs dev
  # kubelet needs a kmsg. It is a second null device, because with a symlink ProtectKernelLogs= would hide /dev/null.
  for device in null:1:3 kmsg:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0; do
    IFS=: read -r name major minor <<<"$device"
    mknod -m666 "dev/$name" c "$major" "$minor"
  done
  mkdir dev/pts dev/shm
  mount -t devpts -o newinstance,ptmxmode=0666,mode=620,gid=5 devpts dev/pts
  ln -s pts/ptmx dev/ptmx
  mount -t proc proc proc
  mount -t sysfs -o ro sysfs sys
  mount -t cgroup2 cgroup2 sys/fs/cgroup

  # Outside net/, /proc/sys is the host's and so read-only. kubelet insists on six values there and gets plain files.
  mount --bind proc/sys proc/sys
  mount --bind proc/sys/net proc/sys/net
  mount -o remount,bind,ro proc/sys
  [ ! -e proc/sysrq-trigger ] || mount --bind -o ro proc/sysrq-trigger proc/sysrq-trigger
  mkdir run/fake-sysctl
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    name=${setting%=*}
    echo "${setting#*=}" >"run/fake-sysctl/${name##*/}"
    mount --bind "run/fake-sysctl/${name##*/}" "proc/sys/$name"
  done
}

first_boot() {
  local unit
  rm -f etc/resolv.conf etc/machine-id var/lib/dbus/machine-id etc/apt/sources.list.d/*
  echo "$node" >etc/hostname
  printf '127.0.0.1 localhost\n10.77.0.%s %s\n' "$1" "$node" >etc/hosts
  echo 'nameserver 127.0.0.1' >etc/resolv.conf
  tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
  echo 'deb [trusted=yes] file:/srv/repo ./' >etc/apt/sources.list
  for unit in systemd-{binfmt,modules-load,udevd,udev-trigger,timesyncd,pstore,random-seed,remount-fs}.service \
    proc-sys-fs-binfmt_misc.{automount,mount} sys-kernel-{debug,tracing,config}.mount sys-fs-fuse-connections.mount \
    dev-hugepages.mount modprobe@.service systemd-journald-audit.socket getty.target console-getty.service \
    {apt-daily,apt-daily-upgrade,fstrim,e2scrub_all}.timer e2scrub_reap.service; do
    ln -sf /dev/null "etc/systemd/system/$unit"
  done
  mkdir -p etc/systemd/system/systemd-sysctl.service.d
  printf '[Service]\nExecStart=\nExecStart=/usr/lib/systemd/systemd-sysctl --prefix=/net\n' \
    >etc/systemd/system/systemd-sysctl.service.d/lab.conf
  printf '#!/bin/sh\n[ "$1" != reboot ] || touch /lab-reboot\n' | install -D /dev/stdin usr/lib/systemd/system-shutdown/lab-reboot
  touch etc/lab-node
}

# become_init runs as PID 1 of the new namespaces, while the host's /proc is still in view.
become_init() {
  local pid
  [ $$ = 1 ] || usage
  read -r pid _ </proc/self/stat
  echo "$pid" >"$run/nodes/$node/pid"
  mount_disks "$run/nodes/$node"
  rm -f lab-reboot
  mount_kernel
  [ -e etc/lab-node ] || first_boot "$1"
  hostname "$node"
  mkdir -p .old
  pivot_root . .old
  cd /
  hash -r
  umount -l /.old
  rmdir /.old
  mount --make-rshared /
  exec "${confined[@]}" /lib/systemd/systemd
}

enter_node() {
  local pid
  pid=$(init_pid) || { echo "$node is not up" >&2; exit 1; }
  mkdir -p "$cgroups/$node/lab-exec"
  echo $$ >"$cgroups/$node/lab-exec/cgroup.procs"
  exec nsenter -t "$pid" -m -u -i -n -p -C -r -w "${confined[@]}" "$@"
}

power_off() {
  local pid
  if pid=$(init_pid); then
    kill -s RTMIN+4 "$pid"
    within 15 is_empty || true # pods outlast this
  fi
  kill_node
}

kill_node() {
  if [ -d "$cgroups/$node" ]; then
    echo 1 >"$cgroups/$node/cgroup.kill"
    within 60 is_empty
    find "$cgroups/$node" -depth -type d -exec rmdir {} +
  fi
  if [ -e "/run/netns/$lab.$node" ]; then
    ip -n "$lab" link del "v-$node" || true
    ip netns del "$lab.$node"
  fi
  rm -f "$run/nodes/$node/pid"
}

case $action:$# in
  open:2) open_lab ;;
  close:2) close_lab ;;
  hold:2) trap '' PIPE; trap close_lab EXIT; open_lab; echo ready; cat >/dev/null ;;
  up:4) boot_node "$4" ;;
  power:4) keep_powered "$4" ;;
  init:4) become_init "$4" ;;
  down:3) power_off ;;
  exec:*) [ $# -ge 4 ] || usage; enter_node "${@:4}" ;;
  *) usage ;;
esac
