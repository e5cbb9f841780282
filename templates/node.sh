# shellcheck shell=bash
# A node joins once for each boot disk. After a reboot it only starts its kubelet again.

JOINED=$STAMPS/joined

try_join() {
  # A refused join leaves files behind that would fail every later one.
  systemctl stop kubelet
  rm -f /etc/kubernetes/{pki/ca.crt,bootstrap-kubelet.conf,kubelet.conf}
  kubeadm join --config "$KUBEADM_CONFIG"
}

join_cluster() {
  [[ -s $ATTRIBUTES/join-token ]] || fail no-join-token 'The metadata key kuberoll-join-token is missing.'
  step 'joining the cluster'
  # The masters may still be booting, or the Node of this VM's predecessor may still look Ready.
  retry 3600 join 'the cluster to let this node in' try_join
  sync -f /etc/kubernetes
  touch "$JOINED"
}

# A group may make this VM while a mirror is down and nobody is watching, and it will not make another.
try_again_later() {
  if [[ -e $JOINED ]]; then return; fi
  systemd-run --quiet --unit "kuberoll-retry-$$" --on-active 5min systemctl --no-block restart google-startup-scripts.service &&
    say step 'trying again in five minutes'
}

main() {
  local how=rejoined
  begin
  trap 'report_exit; try_again_later' EXIT
  learn_identity
  copy_attributes
  run_user_step before
  prepare_machine
  if [[ ! -e $JOINED ]]; then
    join_cluster
    how=joined
  fi
  systemctl start kubelet
  retry 240 kubelet 'the kubelet' curl -fsS --max-time 5 http://127.0.0.1:10248/healthz
  run_user_step after
  ready "$how"
}

main
