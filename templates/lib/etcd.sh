# shellcheck shell=bash
# How a master comes by its etcd: from a snapshot, its own disk, its peers, or, once only, from nothing.

ETCD_DIR=$DATA/etcd
ETCD_TOOLS=/opt/kuberoll/etcd/usr/local/bin

# Sets HOW, and INITIAL_CLUSTER for a member that joins.
# shellcheck disable=SC2034 # master.sh reads HOW.
prepare_etcd() {
  PEER_URL=https://$ADDRESS:2380
  HOW='' INITIAL_CLUSTER=''
  unpack_image etcd
  restore_if_asked
  if [[ $HOW ]]; then return; fi

  if has_data && ! was_removed; then
    HOW=rejoined
    return
  fi
  set_data_aside "unused-$(date +%s)"
  if ! healthy_peer &>/dev/null; then
    claim founder
    if [[ $CLAIMED == true ]]; then
      HOW=founded
      return
    fi
  fi
  join_etcd
  HOW=joined
}

has_data() {
  local logs=("$ETCD_DIR"/member/wal/*.wal)
  ((${#logs[@]} > 0))
}

# Only a peer with a quorum behind it is believed.
was_removed() {
  local peer members
  peer=$(healthy_peer 2>/dev/null) && members=$(etcd_at "$peer" member list) && [[ $members && $members != *" $PEER_URL,"* ]]
}

# set_data_aside SUFFIX. Nothing here ever deletes etcd's data.
set_data_aside() {
  if [[ -d $ETCD_DIR/member ]]; then
    step "keeping the former data as $ETCD_DIR.$1"
    mv -T --backup=numbered "$ETCD_DIR" "$ETCD_DIR.$1"
  fi
}

# etcd_at ADDRESS ARGUMENT…
etcd_at() {
  local host=$1 pki=/etc/kubernetes/pki/etcd
  shift
  "$ETCD_TOOLS/etcdctl" --endpoints "https://$host:2379" --dial-timeout 2s --command-timeout 5s \
    --cacert "$pki/ca.crt" --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" "$@"
}

# Peers are asked at their own addresses: a balancer's address leads a backend straight back to itself.
healthy_peer() {
  local peer pki=/etc/kubernetes/pki/etcd
  for peer in "${MASTERS[@]}"; do
    if [[ $peer != "$ADDRESS" ]] && curl -fs --connect-timeout 1 --max-time 5 --noproxy '*' -o /dev/null --cacert "$pki/ca.crt" \
      --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" "https://$peer:2379/health"; then
      echo "$peer"
      return
    fi
  done
  echo "no other master's etcd is healthy" >&2
  return 1
}

# The lines of `member list` read: id, started|unstarted, name, peer URL, client URL, whether a learner.
# shellcheck disable=SC2034 # master.sh reads INITIAL_CLUSTER.
join_etcd() {
  ((${#MASTERS[@]} > 1)) || fail empty-disk \
    "This cluster exists already, but the data disk holds no etcd. Attach the disk that does, or run: kuberoll etcd restore"
  step 'joining etcd'
  retry 600 empty-disk 'a peer, since the data disk holds no etcd and the cluster has its founder' healthy_peer
  # etcd takes one learner at a time, so masters that boot together queue here.
  retry 600 etcd-join 'etcd to take a new member' enrol
  if grep -F " $PEER_URL," "$WORK/members" | grep -q ', started, '; then
    fail member-exists "The data disk is empty, but etcd has a member at $ADDRESS. Run: kuberoll remove $NAME, then: kuberoll up"
  fi
  INITIAL_CLUSTER=$(awk -F ', ' -v name="$NAME" -v url="$PEER_URL" \
    '{ printf "%s%s=%s", (NR > 1 ? "," : ""), ($4 == url ? name : ($3 ? $3 : $1)), $4 }' "$WORK/members")
}

# A learner has no vote, so one that never starts costs the cluster nothing.
enrol() {
  local peer
  peer=$(healthy_peer) && etcd_at "$peer" member list >"$WORK/members" || return
  grep -qF " $PEER_URL," "$WORK/members" && return
  etcd_at "$peer" member add "$NAME" --learner --peer-urls "$PEER_URL" && etcd_at "$peer" member list >"$WORK/members"
}

become_voter() {
  local peer learner
  if peer=$(healthy_peer); then
    learner=$(etcd_at "$peer" member list | awk -F ', ' -v url="$PEER_URL" '$4 == url && $6 == "true" { print $1 }') || return
    if [[ $learner ]]; then etcd_at "$peer" member promote "$learner" || return; fi
  fi
  etcd_at "$ADDRESS" endpoint health
}

restore_if_asked() {
  [[ -s $ATTRIBUTES/restore ]] || return 0
  local format id object sha256 members
  read -r format id object sha256 members <<<"$(<"$ATTRIBUTES/restore")"
  [[ $format == 1 && $id =~ ^[a-z0-9-]+$ && $members ]] || fail restore 'The metadata key kuberoll-restore is not as kuberoll writes it.'
  if [[ -e $DATA/restored-$id ]]; then return; fi

  # A request left in the metadata must not turn a later, empty disk into a cluster of its own.
  claim "restore-$id-$NAME"
  if [[ $CLAIMED == true ]]; then
    restore_snapshot "$id" "$object" "$sha256" "$members"
    HOW=restored
  fi
  touch "$DATA/restored-$id"
  spend "restore-$id-$NAME"
  sync -f "$DATA"
}

# restore_snapshot ID ENCODED_OBJECT SHA256 MEMBERS
restore_snapshot() {
  step 'restoring etcd'
  local snapshot=$DATA/snapshot.db fresh=$DATA/etcd.restoring tool=$ETCD_TOOLS/etcdutl
  ! systemctl is-active -q kubelet || fail restore 'etcd is only restored on a VM that has just started. Reset this one.'
  get_object "$2" "$snapshot"
  sha256sum -c --quiet <<<"$3  $snapshot" || fail restore "The snapshot's SHA-256 is not $3. Nothing was changed."

  # The images of etcd 3.5 may lack etcdutl, and the etcdctl of 3.6 no longer restores.
  [[ -x $tool ]] || tool=$ETCD_TOOLS/etcdctl
  rm -rf "$fresh"
  # A revision that jumps ahead makes every watcher list again; a new token keeps the former members out.
  "$tool" snapshot restore "$snapshot" --data-dir "$fresh" --name "$NAME" --initial-advertise-peer-urls "$PEER_URL" \
    --initial-cluster "$4" --initial-cluster-token "$1" --bump-revision 1000000000 --mark-compacted ||
    fail restore 'etcd refused the snapshot, in the words above. Nothing was changed.'
  rm "$snapshot"
  set_data_aside "before-$1"
  mv -T "$fresh" "$ETCD_DIR"
  sync -f "$DATA"
}
