# shellcheck shell=bash
# A node joins once for each boot disk. After a reboot it only starts its kubelet again.

JOINED=$STAMPS/joined
PROBE=kuberoll-probe

try_join() {
  # A refused join leaves files behind that would fail every later one.
  systemctl stop kubelet
  rm -f /etc/kubernetes/{pki/ca.crt,bootstrap-kubelet.conf,kubelet.conf} /var/lib/kubelet/pki/kubelet-client-*
  kubeadm join --config "$KUBEADM_CONFIG"
}

join_cluster() {
  [[ -s $ATTRIBUTES/join-token ]] || fail no-join-token 'The metadata key kuberoll-join-token is missing.'
  step 'joining the cluster'
  # The masters may still be booting, or the Node of this VM's predecessor may still look Ready.
  retry 3600 join 'the cluster to let this node in' try_join
  sync -f /etc/kubernetes /var/lib/kubelet
  touch "$JOINED"
  sync -f "$JOINED"
}

# runs_container POD_NAME: of any pod, if that is empty.
runs_container() {
  local ids filter='labels."io.cri-containerd.kind"==container'
  ids=$(ctr --namespace k8s.io containers list --quiet "$filter${1:+,labels.\"io.kubernetes.pod.name\"==\"$1\"}") || return
  [[ $ids ]] && ctr --namespace k8s.io tasks list | grep -F "$ids" | grep RUNNING && return
  echo 'no container of it runs'
  return 1
}

# A healthy kubelet says nothing of runc, the images or the pod network. A static pod needs those, and no scheduler.
run_probe_pod() {
  local folder
  folder=$(sed -n 's/^staticPodPath: //p' /var/lib/kubelet/config.yaml)
  if [[ ! -d $folder ]]; then return; fi
  step 'running a pod'
  cat >"$folder/$PROBE.yaml" <<EOF
apiVersion: v1
kind: Pod
metadata: { name: $PROBE, namespace: kube-system }
spec:
  terminationGracePeriodSeconds: 1
  containers: [{ name: pause, image: "${IMAGES[pause]}", imagePullPolicy: IfNotPresent }]
EOF
  retry 600 pod 'a pod to start on this node' runs_container "$PROBE-$NAME"
  rm "$folder/$PROBE.yaml"
}

# After a reboot its own pods will do. On a full node, a static pod would evict one of them.
await_own_pod() {
  for _ in {1..60}; do
    if runs_container '' &>/dev/null; then return; fi
    sleep 1
  done
  return 1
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
  prepare_system
  run_user_step before
  prepare_machine
  rm -f "/etc/kubernetes/manifests/$PROBE.yaml"
  if [[ ! -e $JOINED ]]; then
    join_cluster
    how=joined
  fi
  systemctl start kubelet
  retry 240 kubelet 'the kubelet' curl -fsS --max-time 5 http://127.0.0.1:10248/healthz
  run_user_step after
  if [[ $how == joined ]] || ! await_own_pod; then run_probe_pod; fi
  ready "$how"
}

main
