#!/usr/bin/env bash
# Builds what the node on a real kernel boots from, once, in the cache: a Debian 13 root, its kernel, and
# the containerd 2, runc and CNI plugins that it downloads. Installs QEMU on the host. Prints the folder.
set -euo pipefail

# shellcheck source=test/rig/debian.sh
source "$(dirname "$0")/../debian.sh"

check_host() {
  [[ -c /dev/net/tun ]] || cannot 'the kernel has no tap devices'
  hash qemu-system-x86_64 debootstrap mkfs.ext4 2>/dev/null ||
    install_on_host qemu-system-x86 debootstrap debian-archive-keyring e2fsprogs
}

# Like Google's images, it runs networkd, resolved, logind and AppArmor. It has no iptables.
make_root() {
  bootstrap trixie systemd systemd-sysv udev dbus systemd-resolved libnss-resolve libnss-myhostname apparmor \
    curl ca-certificates iproute2 procps kmod libseccomp2 mount socat mawk
  chroot "$root" systemctl enable systemd-{networkd,resolved}.service &>>"$work/debootstrap.log"
  ln -s ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
  # Nothing may call out, or take the one CPU from the boot.
  mask systemd-{timesyncd,firstboot}.service {getty,timers}.target e2scrub_reap.service
  touch "$root"/{etc,var}/.updated

  # Under emulation, Debian's hundred profiles take minutes to compile, and each curl reads all the CAs.
  find "$root/etc/apparmor.d" -maxdepth 1 -type f ! -name runc ! -name unprivileged_userns -delete
  sed -i '/END CERTIFICATE/q' "$root/etc/ssl/certs/ca-certificates.crt"
}

# NVMe and ext4 are built in, so it needs no initramfs.
add_kernel() {
  unpack_packages trixie '?name(^linux-image-[0-9]) ?reverse-depends(?exact-name(linux-image-cloud-amd64))'
  mv "$work"/files/boot/vmlinuz-* "$out/vmlinuz"
  mv "$work"/files/boot/config-* "$root/boot"
  cp -a "$work/files/usr/lib/modules" "$root/usr/lib"
  chroot "$root" depmod "$(ls "$work/files/usr/lib/modules")"
}

# Only Debian's testing suite has containerd 2, and its programs may come to need a newer libc.
add_downloads() {
  local program
  unpack_packages forky containerd runc containernetworking-plugins
  for program in bin/containerd sbin/runc; do
    cp "$work/files/usr/$program" "$root/program"
    chroot "$root" /program --version >/dev/null || cannot "Debian 14's $program does not run on Debian 13"
  done
  rm "$root/program"
  make_downloads
}

build() {
  make_root
  add_kernel
  add_downloads
  rm -r "$root"/etc/apt/sources.list "$root"/var/lib/apt/lists/*
}

install_once kernel
