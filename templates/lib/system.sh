# shellcheck shell=bash
# What an image as Google publishes it lacks for running Kubernetes. A user's step can undo each part.

prepare_system() {
  step 'preparing the system'
  stop_unattended_upgrades
  allow_shutdown_delay
  # With the usual 128 instances, logs and ConfigMap updates fail at about half of a node's 110 pods.
  raise_limit fs/inotify/max_user_instances 8192
  raise_limit fs/inotify/max_user_watches 524288
}

# They restart services, on every master in the same morning. A VM is patched by replacing it.
stop_unattended_upgrades() {
  mkdir -p /etc/apt/apt.conf.d /etc/systemd/networkd.conf.d
  echo 'APT::Periodic::Unattended-Upgrade "0";' >/etc/apt/apt.conf.d/99kuberoll
  # Should networkd restart all the same, it must leave the load balancer's routes, and those of the pods.
  printf '[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n' >/etc/systemd/networkd.conf.d/kuberoll.conf
}

# A kubelet that cannot delay a shutdown for its whole grace period does not delay it at all. It raises logind's
# limit itself, but may look before logind has reloaded, and a file of unattended-upgrades overrules its own.
allow_shutdown_delay() {
  local folder=/etc/systemd/logind.conf.d
  mkdir -p "$folder"
  ln -sf /dev/null "$folder/unattended-upgrades-logind-maxdelay.conf"
  printf '[Login]\nInhibitDelayMaxSec=120\n' >"$folder/50-kuberoll.conf"
  systemctl kill --signal HUP systemd-logind.service 2>/dev/null || true
}

# raise_limit SETTING VALUE
raise_limit() {
  if (($(<"/proc/sys/$1") < $2)); then echo "$2" >"/proc/sys/$1"; fi
}

# A patch for kubeadm. Each part is left out if the user has a setting of its kind, since a mix may not be valid.
kubelet_defaults() {
  echo 'kind: KubeletConfiguration'
  if ! user_sets 'shutdownGracePeriod|GracefulNodeShutdown'; then
    # A preempted VM has 30 seconds.
    printf 'shutdownGracePeriod: 25s\nshutdownGracePeriodCriticalPods: 5s\n'
  fi
  if grep -qsx true "$ATTRIBUTES/reserve" && ! user_sets '(kube|system)-?reserved|reserved-?(memory|(system)?cpus)'; then
    reserved_resources "$(getconf _NPROCESSORS_ONLN)" "$(awk '/^MemTotal:/ { print int($2 / 1024) }' /proc/meminfo)"
  fi
}

user_sets() {
  grep -qsiE "$1" "$ATTRIBUTES"/{kubeadm,patch-kubeletconfiguration}
}

# reserved_resources CPUS MEBIBYTES. The kubelet and containerd take up to 255 MiB and 11 for each of 110 pods.
# A small machine runs fewer pods, so it gives up no more than a sixth.
reserved_resources() {
  local memory=$(($2 / 6 < 1465 ? $2 / 6 : 1465))
  printf 'kubeReserved: { cpu: %dm, memory: %dMi }\n' $((60 + 5 * $1)) $((memory > 255 ? memory : 255))
  printf 'systemReserved: { cpu: 30m, memory: %dMi }\n' $((100 + $2 / 100))
}
