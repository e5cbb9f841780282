#!/bin/bash
# containerd, with the script's own settings but for the cgroup driver, and no sight of the memory hierarchy.
set -e
umount /sys/fs/cgroup/memory
mount --make-rshared /
# Debian's build looks for the plugins here.
ln -sfn /opt/cni/bin /usr/lib/cni
sed 's/^SystemdCgroup = true/SystemdCgroup = false/' /etc/containerd/config.toml >/run/containerd.toml
PATH=/rig/bin:$PATH exec /usr/local/bin/containerd --config /run/containerd.toml
