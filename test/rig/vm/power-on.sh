#!/usr/bin/env bash
# power-on.sh VM_DIR CGROUP IMAGE BOOT_DISK HOSTNAME [DEVICE_NAME=DISK_DIR]…
# Runs in the VM's network namespace, and becomes the parent of its systemd. Killing it is a power cut.
set -euo pipefail

HIERARCHIES=(cpu cpuacct cpuset devices freezer blkio pids systemd unified)
vm=$1 cgroup=$2 image=$3 boot=$4 hostname=$5
root=$vm/root

# The memory hierarchy is left alone: it holds the limit that the host has put on us.
join_cgroups() {
  local hierarchy group
  for hierarchy in "${HIERARCHIES[@]}"; do
    group=/sys/fs/cgroup/$hierarchy/$cgroup
    mkdir "$group"
    if [[ $hierarchy == cpuset ]]; then
      cat "$group/../cpuset.cpus" >"$group/cpuset.cpus"
      cat "$group/../cpuset.mems" >"$group/cpuset.mems"
    fi
    # By default a whole VM would weigh no more than one process of a busy host.
    if [[ $hierarchy == cpu ]]; then echo 4096 >"$group/cpu.shares"; fi
    echo $$ >"$group/cgroup.procs"
  done
}

bind() {
  if [[ -d $1 ]]; then mkdir -p "$2"; elif [[ ! -e $2 ]]; then install -D /dev/null "$2"; fi
  mount --bind "$1" "$2"
}

read_only() {
  mount -o remount,bind,ro "$1"
}

mount_disks() {
  local state disk
  mkdir -p "$root" "$boot"/{upper,work,containerd,kubelet}
  # `volatile` spares the host a flush of its whole disk at each sync, and leaves this mark.
  rm -rf "$boot/work/work"
  mount -t overlay -o "lowerdir=$image,upperdir=$boot/upper,workdir=$boot/work,volatile" overlay "$root"
  for state in containerd kubelet; do bind "$boot/$state" "$root/var/lib/$state"; done
  bind "$vm/serial" "$root/rig/serial"

  mount -t tmpfs -o mode=755 dev "$root/dev"
  for disk; do
    bind "${disk#*=}/device" "$root/dev/disk/by-id/google-${disk%%=*}"
    bind "${disk#*=}/files" "$root/rig/disks/google-${disk%%=*}"
  done
}

mount_devices() {
  local device
  for device in null zero full random urandom tty; do cp -a "/dev/$device" "$root/dev"; done
  mkdir "$root"/dev/{pts,shm}
  mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
  ln -s pts/ptmx "$root/dev/ptmx"
  ln -s null "$root/dev/kmsg"
  ln -s /proc/self/fd "$root/dev/fd"
}

# Of the kernel's settings, only those of the VM's own network can be written.
mount_kernel() {
  local setting
  mount -t proc proc "$root/proc"
  bind "$root/proc/sys/net" "$vm/net"
  for setting in sys sysrq-trigger irq bus fs; do
    if [[ -e $root/proc/$setting ]]; then bind "$root/proc/$setting" "$root/proc/$setting" && read_only "$root/proc/$setting"; fi
  done
  bind "$vm/net" "$root/proc/sys/net"
  # The kubelet and the boot script set these, so they get plain files to write to.
  for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes} \
    fs/inotify/max_user_{instances,watches}; do
    cat "/proc/sys/$setting" >"$vm/${setting##*/}"
    bind "$vm/${setting##*/}" "$root/proc/sys/$setting"
  done
  cat /proc/sys/kernel/random/uuid >"$vm/boot_id"
  bind "$vm/boot_id" "$root/proc/sys/kernel/random/boot_id"
  mount -t sysfs -o ro sysfs "$root/sys"
}

mount_cgroups() {
  local hierarchy
  mount -t tmpfs -o mode=755 cgroup "$root/sys/fs/cgroup"
  for hierarchy in "${HIERARCHIES[@]}"; do
    bind "/sys/fs/cgroup/$hierarchy/$cgroup" "$root/sys/fs/cgroup/$hierarchy"
  done
  bind "/sys/fs/cgroup/memory$RIG_MEMORY_CGROUP" "$root/sys/fs/cgroup/memory"
  read_only "$root/sys/fs/cgroup/memory"
}

start_systemd() {
  hostname "$hostname"
  printf '127.0.0.1 localhost metadata.google.internal\n%s %s %s\n' "$RIG_ADDRESS" "$hostname" "${hostname%%.*}" >"$root/etc/hosts"
  echo "nameserver $RIG_GATEWAY" >"$root/etc/resolv.conf"
  cd "$root"
  pivot_root . mnt
  hash -r
  umount --lazy /mnt
  mount --make-rshared /
  exec env -i container=rig setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_boot /lib/systemd/systemd
}

if (($$ != 1)); then
  RIG_MEMORY_CGROUP=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
  export RIG_MEMORY_CGROUP
  join_cgroups
  exec unshare --mount --pid --uts --ipc --cgroup --fork --kill-child --propagation private bash "$0" "$@"
fi

# The host's /proc is still mounted, so this is the id by which the host knows us.
read -r pid _ </proc/self/stat
echo "$pid" >"$vm/pid"
mount_disks "${@:6}"
mount_devices
mount_kernel
mount_cgroups
start_systemd
