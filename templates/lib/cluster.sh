# shellcheck shell=bash
# The parts that the whole cluster shares. They follow the masters only once all of those agree.

# Straight to this master's own API server, whatever the balancer thinks of it.
kube() {
  kubectl --kubeconfig /etc/kubernetes/super-admin.conf --server "https://$ADDRESS:443" --cache-dir "$WORK/kubectl" \
    --request-timeout 30s --namespace kube-system "$@"
}

apply() {
  kube apply --server-side --force-conflicts --field-manager kuberoll -f "$1"
}

phase() {
  kubeadm init phase "$@" --config "$KUBEADM_CONFIG"
}

# with_image NAME: a filter for a manifest with one container. kubeadm itself cannot be given a whole image name.
with_image() {
  sed "s|^\( *\(- \)\?\)image: .*|\1image: ${IMAGES[$1]}|"
}

# addon_manifests NAME. kubeadm mixes log lines into them, and leaves out a line end after the first `---`.
addon_manifests() {
  phase addon "$1" --print-manifest | sed '/^\[/d; s/^---\(.\)/---\n\1/' | with_image "$1"
}

# From 1.33.12, 1.34.8, 1.35.5 and 1.36.1, logs, exec and port-forward through an API server need this. kubeadm
# makes it with the cluster-wide parts, which is too late: replacing the other masters takes port-forward.
bind_kubelet_client() {
  kube create clusterrolebinding kubeadm:apiserver-kubelet-client --clusterrole system:kubelet-api-admin \
    --user kube-apiserver-kubelet-client --dry-run=client -o yaml | apply -
}

converge_cluster() {
  retry 300 cluster-parts "the API server's access to kubelets" bind_kubelet_client
  REVISION=$(cat - "$ATTRIBUTES"/{kubeadm,patch-coredns*,addon-*} <<<"${IMAGES[kube-proxy]} ${IMAGES[coredns]}" | sha256sum | cut -c 1-16)
  # Each master writes before it reads, so of two that finish together at least one sees both.
  retry 300 register "this master's Node" kube annotate --overwrite node "$NAME" "kuberoll.dev/revision=$REVISION"
  retry 300 register "this master's Node" phase mark-control-plane
  retry 300 cluster-parts 'the revisions of the masters' read_revisions
  if [[ $APPLIED == "$REVISION" ]]; then return; fi
  if [[ $APPLIED && $AGREED != "<$REVISION>" ]]; then
    step 'leaving the cluster-wide parts until all masters agree'
    return
  fi

  step 'applying the cluster-wide parts'
  local addon
  # If this boot gets no further, a master that is put back must not take its old revision for the one in place.
  if [[ $APPLIED ]]; then retry 300 cluster-parts 'the record of what was applied' record_revision unfinished; fi
  retry 300 cluster-parts "kubeadm's configuration" phase upload-config all
  retry 300 cluster-parts 'the rules for joining' phase bootstrap-token --skip-token-print
  retry 300 cluster-parts kube-proxy apply_kube_proxy
  retry 300 cluster-parts CoreDNS apply_coredns
  for addon in "$ATTRIBUTES"/addon-*; do
    retry 300 addon "the add-on ${addon##*/addon-}" apply_addon "$addon"
  done
  # A VM whose kube-proxy is restarting would miss the pods that a drain moves. A dead node must not hold us up.
  if [[ $APPLIED ]]; then kube rollout status daemonset kube-proxy --timeout 2m >/dev/null || true; fi
  retry 300 cluster-parts 'the record of what was applied' record_revision "$REVISION"
}

read_revisions() {
  APPLIED=$(kube get configmap kuberoll --ignore-not-found -o 'jsonpath={.data.revision}') &&
    AGREED=$(kube get nodes -l node-role.kubernetes.io/control-plane \
      -o 'jsonpath={range .items[*]}<{.metadata.annotations.kuberoll\.dev/revision}>{"\n"}{end}' | sort -u)
}

apply_kube_proxy() {
  local before after generation=(get daemonset kube-proxy --ignore-not-found -o 'jsonpath={.metadata.generation}')
  before=$(kube "${generation[@]}") &&
    addon_manifests kube-proxy | apply - &&
    after=$(kube "${generation[@]}") || return
  # Its settings may have changed while its image did not.
  [[ $before != "$after" ]] || kube rollout restart daemonset kube-proxy
}

# Left to itself, kubeadm would overwrite an edited Corefile.
apply_coredns() {
  local corefile replicas
  corefile=$(kube get configmap coredns --ignore-not-found -o name) &&
    replicas=$(kube get deployment coredns --ignore-not-found -o 'jsonpath={.spec.replicas}') || return
  addon_manifests coredns | sed "${replicas:+s/^  replicas: .*/  replicas: $replicas/}" |
    without_kind "${corefile:+ConfigMap}" | apply -
}

# without_kind KIND: a filter for a stream of manifests.
without_kind() {
  awk -v unwanted="kind: $1" '
    function flush() { if (!drop) printf "%s", document; document = ""; drop = 0 }
    $0 == "---" { flush() }
    $0 == unwanted { drop = 1 }
    { document = document $0 "\n" }
    END { flush() }'
}

# Without a namespace of ours, so that the manifest's own apply.
apply_addon() {
  [[ ! -s $1 ]] || kube --namespace '' apply --server-side --force-conflicts --field-manager kuberoll -f "$1"
}

# record_revision REVISION
record_revision() {
  kube create configmap kuberoll --from-literal "version=$KUBEROLL_VERSION" --from-literal "revision=$1" \
    --dry-run=client -o yaml | apply -
}
