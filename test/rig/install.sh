#!/usr/bin/env bash
# Builds what the rig boots from, once, in the cache: a Debian root, the mirror's files and the images' layers.
# Kubernetes comes from test/real/install.sh. Prints the folder.
set -euo pipefail

cache=${KUBEROLL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kuberoll}
out=$cache/rig-$(sha256sum <"$0" | cut -c 1-12)
work=$out/work
root=$out/root

cannot() {
  echo "The rig cannot run here: $1." >&2
  exit 1
}

check_host() {
  [[ $(uname -sm) == 'Linux x86_64' ]] || cannot 'it needs Linux on x86-64'
  ((EUID == 0)) || cannot 'it needs root, to make namespaces and cgroups'
  unshare --mount --net --pid --fork true || cannot 'it may not make namespaces'
  [[ -w /sys/fs/cgroup/systemd && -d /sys/fs/cgroup/unified ]] || cannot 'it needs the hybrid cgroup layout'
  grep -qw overlay /proc/filesystems || cannot 'the kernel has no overlayfs'
  command -v apt-get >/dev/null || cannot 'its programs come from Debian'
  command -v micromamba >/dev/null || cannot 'CoreDNS comes from conda-forge, through micromamba'
  if ! hash debootstrap ip openssl 2>/dev/null; then
    apt-get update -qq
    apt-get install -y -qq debootstrap iproute2 openssl
  fi
}

# Like the least that a cloud image may hold: no iptables, no jq, no Python.
make_root() {
  debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus,curl,ca-certificates,iproute2,procps,libseccomp2,jq \
    bookworm "$root" >"$work/debootstrap.log" || cannot "debootstrap failed: see $work/debootstrap.log"
  install -D "$root/usr/bin/jq" "$root/rig/jq"
  rm -r "$root"/usr/bin/jq "$root"/var/cache/apt/archives/*.deb "$root"/etc/{machine-id,resolv.conf,hostname}
  touch "$root/etc/machine-id"

  # Whatever would touch the kernel or the hardware that the VMs share with the host.
  local unit
  for unit in systemd-{sysctl,modules-load,binfmt,pstore,random-seed,repart,remount-fs,firstboot,logind}.service \
    systemd-journald-audit.socket {getty,timers}.target {console-getty,e2scrub_reap,modprobe@}.service \
    proc-sys-fs-binfmt_misc.{automount,mount} {dev-hugepages,sys-fs-fuse-connections}.mount \
    sys-kernel-{config,debug,tracing}.mount; do
    ln -sf /dev/null "$root/etc/systemd/system/$unit"
  done
}

# unpack_packages SUITE PACKAGE…: into $work/files, leaving the host's own apt state alone.
unpack_packages() {
  local suite=$1 state=$work/apt-$1 package
  shift
  mkdir -p "$state/lists/partial"
  sed "s|^deb |deb [signed-by=$root/usr/share/keyrings/debian-archive-keyring.gpg] |; s/ bookworm / $suite /" \
    "$root/etc/apt/sources.list" >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state" -o APT::Sandbox::User=root)
  (cd "$state" && "${apt[@]}" update && "${apt[@]}" download "$@")
  for package in "$state"/*.deb; do dpkg-deb -x "$package" "$work/files"; done
}

# In the shapes that their makers publish.
make_downloads() {
  mkdir "$out/downloads"
  tar -C "$work/files/usr" -czf "$out/downloads/containerd" bin/{containerd,containerd-shim-runc-v2,ctr}
  tar -C "$work/files/usr/lib/cni" -czf "$out/downloads/cni" ./{ptp,host-local,loopback,portmap}
  cp "$work/files/usr/sbin/runc" "$out/downloads/runc"
  cp "$work/files/usr/bin/docker-registry" "$out/docker-registry"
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
  echo "Building the rig's image in $out" >&2
  rm -rf "$out"
  mkdir -p "$work"
  micromamba create -q -y -p "$work/coredns" --override-channels -c conda-forge coredns=1.8.4 &
  local coredns=$!
  make_root
  unpack_packages bookworm runc containernetworking-plugins docker-registry busybox \
    iptables libxtables12 libmnl0 libnftnl11
  # Debian 13's run on Debian 12, whose own are older than Kubernetes supports.
  unpack_packages trixie containerd etcd-server etcd-client
  wait "$coredns"
  make_downloads
  make_layers
  rm -rf "$work"
  touch "$out/complete"
}

check_host >&2
mkdir -p "$cache"
exec 9>"$cache/rig-install.lock"
flock 9
[[ -e $out/complete ]] || build >&2
echo "$out"
