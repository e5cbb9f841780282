#!/usr/bin/env bash
# Builds what the rig boots from, once, in the cache: a Debian root, the mirror's files and the images' layers.
# Kubernetes comes from test/real/install.sh. Prints the folder.
set -euo pipefail

# shellcheck source=test/rig/debian.sh
source "$(dirname "$0")/debian.sh"

check_host() {
  unshare --mount --net --pid --fork true || cannot 'it may not make namespaces'
  [[ -w /sys/fs/cgroup/systemd && -d /sys/fs/cgroup/unified ]] || cannot 'it needs the hybrid cgroup layout'
  grep -qw overlay /proc/filesystems || cannot 'the kernel has no overlayfs'
  command -v micromamba >/dev/null || cannot 'CoreDNS comes from conda-forge, through micromamba'
  hash debootstrap ip openssl 2>/dev/null || install_on_host debootstrap debian-archive-keyring iproute2 openssl
}

# Like the least that a cloud image may hold: no iptables, no jq, no Python.
make_root() {
  bootstrap bookworm systemd systemd-sysv dbus curl ca-certificates iproute2 procps libseccomp2 jq
  install -D "$root/usr/bin/jq" "$root/rig/jq"
  rm "$root/usr/bin/jq"

  # Whatever would touch the kernel or the hardware that the VMs share with the host.
  mask systemd-{sysctl,modules-load,binfmt,pstore,random-seed,repart,remount-fs,firstboot,logind}.service \
    systemd-journald-audit.socket {getty,timers}.target {console-getty,e2scrub_reap,modprobe@}.service \
    proc-sys-fs-binfmt_misc.{automount,mount} {dev-hugepages,sys-fs-fuse-connections}.mount \
    sys-kernel-{config,debug,tracing}.mount
}

# layer NAME FOLDER FILE…: the files in that folder of a layer of their own.
layer() {
  local name=$1 folder=$work/layers/$1/$2
  shift 2
  mkdir -p "$folder"
  cp -a "$@" "$folder"
  tar -C "$work/layers/$name" -cf "$out/layers/$name.tar" .
  sha256sum <"$out/layers/$name.tar" | cut -c 1-64 >"$out/layers/$name.sha256"
}

make_layers() {
  local files=$work/files base=$work/layers/base libraries=usr/lib/x86_64-linux-gnu applet release program
  mkdir -p "$out/layers" "$base"/{bin,lib64}
  install -d -m 1777 "$base/tmp"
  cp "$files/bin/busybox" "$base/bin"
  for applet in $("$files/bin/busybox" --list | grep -vx busybox); do ln -s busybox "$base/bin/$applet"; done
  cp -L "$root/lib64/ld-linux-x86-64.so.2" "$base/lib64"
  layer base $libraries "$root/$libraries"/lib{c.so.6,m.so.6,pthread.so.0,resolv.so.2,dl.so.2}

  layer etcd usr/local/bin "$files"/usr/bin/etcd{,ctl,utl}
  # What goes to libexec is started by a wrapper from containers/.
  layer coredns usr/local/libexec "$work/coredns/bin/coredns"
  layer iptables $libraries "$files/$libraries"/{xtables,libxtables.so*,libmnl.so*,libnftnl.so*}
  for program in {iptables,ip6tables}{,-save,-restore}; do ln -s xtables-nft-multi "$work/$program"; done
  layer iptables usr/sbin "$files/usr/sbin/xtables-nft-multi" "$work"/ip*tables*

  for release in v1.33.4 v1.34.3; do
    for program in kube-{apiserver,controller-manager,scheduler}; do
      layer "$program-$release" usr/local/bin "$cache/kubernetes-$release/bin/$program"
    done
    layer "kube-proxy-$release" usr/local/libexec "$cache/kubernetes-$release/bin/kube-proxy"
  done
}

build() {
  micromamba create -q -y -p "$work/coredns" --override-channels -c conda-forge coredns=1.8.4 &
  local coredns=$!
  make_root
  unpack_packages bookworm runc containernetworking-plugins docker-registry busybox \
    iptables libxtables12 libmnl0 libnftnl11
  # Debian 13's run on Debian 12, whose own are older than Kubernetes supports.
  unpack_packages trixie containerd etcd-server etcd-client
  wait "$coredns"
  make_downloads
  cp "$work/files/usr/bin/docker-registry" "$out/docker-registry"
  make_layers
}

install_once rig
