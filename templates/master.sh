# shellcheck shell=bash
# A master builds its control plane anew at every boot, from kubeadm's phases, whichever way it comes by its etcd.
# `kubeadm join` would take its settings from the old masters, and `kubeadm reset` erases the data disk.

PKI=/etc/kubernetes/pki
MANIFESTS=/etc/kubernetes/manifests

# Only the authorities are kept, so every boot renews every other certificate.
issue_certificates() {
  step 'issuing certificates'
  local file
  for file in {ca,front-proxy-ca,etcd/ca}.{crt,key} sa.{key,pub}; do
    keep_object "pki/$file" "$PKI/$file"
  done
  rm -f "$PKI"/{apiserver*,front-proxy-client.*,etcd/{server,peer,healthcheck-client}.*} \
    /etc/kubernetes/{admin,super-admin,kubelet,controller-manager,scheduler}.conf
  phase certs all >/dev/null
  phase kubeconfig all >/dev/null
  # The balancer could lead this kubelet to an API server older than itself.
  sed -i "s|server: .*|server: https://$ADDRESS:443|" /etc/kubernetes/kubelet.conf
}

check_machine() {
  if systemctl is-active -q kubelet; then return; fi
  step "running kubeadm's checks"
  rm -f "$MANIFESTS"/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}.yaml
  retry 0 preflight "kubeadm's checks" phase preflight
}

write_manifests() {
  step 'writing the static pods'
  local name
  phase etcd local >/dev/null
  phase control-plane all >/dev/null
  for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
    with_image "$name" <"$MANIFESTS/$name.yaml" >"$WORK/manifest"
    cat "$WORK/manifest" >"$MANIFESTS/$name.yaml"
  done
  # Otherwise the manifest names one member, which etcd ignores as soon as it has data.
  if [[ $INITIAL_CLUSTER ]]; then
    sed -i "s|^\( *\)- --initial-cluster=.*|\1- --initial-cluster=$INITIAL_CLUSTER\n\1- --initial-cluster-state=existing|" \
      "$MANIFESTS/etcd.yaml"
  fi
}

start_control_plane() {
  step "starting the control plane (etcd: $HOW)"
  phase kubelet-start >/dev/null
  retry 600 etcd 'etcd to have a quorum with this member in it' become_voter
  spend founder
  retry 300 api-server 'the API server' kube get --raw /readyz
  retry 300 control-plane 'the controller manager' curl -fsSk --max-time 5 https://127.0.0.1:10257/healthz
  retry 300 control-plane 'the scheduler' curl -fsSk --max-time 5 https://127.0.0.1:10259/healthz
}

schedule_backups() {
  [[ -s $ATTRIBUTES/backup ]] || return 0
  if systemctl is-active -q kuberoll-backup.timer; then return; fi
  step 'scheduling backups'
  systemd-run --quiet --unit kuberoll-backup --on-active 1s --on-unit-inactive 30s --timer-property AccuracySec=1s \
    --property RuntimeMaxSec=1h --property LogLevelMax=notice --property SyslogLevel=notice bash "$ATTRIBUTES/backup"
}

main() {
  begin
  learn_identity
  copy_attributes
  prepare_system
  run_user_step before
  mount_data_disk
  prepare_machine
  check_machine
  issue_certificates
  prepare_etcd
  write_manifests
  start_control_plane
  converge_cluster
  schedule_backups
  KUBECONFIG=/etc/kubernetes/admin.conf run_user_step after
  ready "$HOW"
}

main
