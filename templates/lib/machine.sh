# shellcheck shell=bash
# What every VM does before kubeadm, and the user's own steps.

KUBEADM_CONFIG=$WORK/kubeadm.yaml

prepare_machine() {
  fetch_mirror_access
  install_programs
  start_containerd
  pull_images
  set_up_network
  write_kubelet_unit
  write_kubeadm_config
}

# run_user_step before|after
run_user_step() {
  local source=$ATTRIBUTES/$1 script=/var/lib/kuberoll/$1 interpreter=()
  [[ -s $source ]] || return 0
  step "running steps.$1"
  # Nothing under /run may be executed.
  install -D -m 700 "$source" "$script"
  [[ $(head -c 2 "$script") == '#!' ]] || interpreter=(bash -e)
  "${interpreter[@]}" "$script" </dev/null || fail user-step "Your steps.$1 ended with status $?."
}

# The unit is never enabled. This script starts it at each boot, once the disk and the firewall are in place.
write_kubelet_unit() {
  mkdir -p /etc/kubernetes/manifests /var/lib/kubelet/pki
  # The kubelet makes a missing certificate again, but stops at one that a power cut has left empty.
  find /var/lib/kubelet/pki -type f -empty -delete
  cat >/etc/systemd/system/kubelet.service <<'EOF'
[Unit]
Description=kubelet
Wants=containerd.service
After=containerd.service
StartLimitIntervalSec=0
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
RestartSec=2
EOF
  systemctl daemon-reload
}

write_kubeadm_config() {
  local config patch token='' resolv_conf=/run/systemd/resolve/resolv.conf
  # Where systemd-resolved runs, /etc/resolv.conf names a loopback address that pods cannot use.
  [[ -e $resolv_conf ]] || resolv_conf=/etc/resolv.conf
  if [[ -e $ATTRIBUTES/join-token ]]; then token=$(<"$ATTRIBUTES/join-token"); fi

  config=$(<"$ATTRIBUTES/kubeadm")
  config=${config//__KUBEROLL_NAME__/\"$NAME\"}
  config=${config//__KUBEROLL_TOKEN__/\"$token\"}
  config=${config//__KUBEROLL_ADDRESS__/$ADDRESS}
  config=${config//__KUBEROLL_ZONE__/$ZONE}
  config=${config//__KUBEROLL_REGION__/${ZONE%-*}}
  config=${config//__KUBEROLL_MACHINE_TYPE__/$MACHINE_TYPE}
  config=${config//__KUBEROLL_PROVIDER_ID__/gce://$PROJECT/$ZONE/$NAME}
  config=${config//__KUBEROLL_RESOLV_CONF__/$resolv_conf}
  printf '%s\n' "$config" >"$KUBEADM_CONFIG"

  mkdir -p /etc/kuberoll/patches
  # kubeadm applies patches in the order of their names, so the user's comes after this one.
  kubelet_defaults >/etc/kuberoll/patches/kubeletconfiguration-defaults.yaml
  for patch in "$ATTRIBUTES"/patch-*; do
    cp "$patch" "/etc/kuberoll/patches/${patch##*/patch-}.yaml"
  done
}
