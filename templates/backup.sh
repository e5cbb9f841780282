# shellcheck shell=bash
# A timer runs this on every master. etcd's leader takes a snapshot when one is due, and deletes the oldest.

SCRATCH=/var/lib/kuberoll/backup
# A grant for some of a bucket's objects cannot list them, so the masters keep their own list.
# A line is a backup's name, and then, once it is complete, its time.
INDEX=etcd/scheduled-index

etcdctl() {
  local pki=/etc/kubernetes/pki/etcd
  /opt/kuberoll/etcd/usr/local/bin/etcdctl --endpoints https://127.0.0.1:2379 \
    --cacert "$pki/ca.crt" --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" "$@"
}

status_field() {
  sed -n "s/^\"$1\" : \"\?\([^\"]*\).*/\1/p" "$SCRATCH/status"
}

# request METHOD NAME: the answer is in $SCRATCH/answer, which is empty if there is no such object.
request() {
  local status url
  url=$OBJECTS_URL$(object_name "$2")
  if [[ $1 == GET ]]; then url+='?alt=media'; fi
  status=$(storage -X "$1" -o "$SCRATCH/answer" -w '%{http_code}' "$url")
  if [[ $status == 404 ]]; then : >"$SCRATCH/answer"; elif [[ $status != 2* ]]; then
    echo "Storage answered $status to $1 $2." >&2
    return 1
  fi
}

# upload FILE NAME
upload() {
  storage -f -o /dev/null -X POST -T "$1" -H 'Content-Type: application/octet-stream' \
    "${UPLOAD_URL/ifGenerationMatch=0&/}$(object_name "$2")"
}

sha256() {
  sha256sum | cut -c 1-64
}

# Deletes what was never finished, and all but the newest. The one that was last restored stays.
prune() {
  local name time held left
  request GET etcd/scheduled-hold
  held=$(<"$SCRATCH/answer")
  left=$(awk 'NF == 2' "$SCRATCH/index" | wc -l)
  while read -r name time; do
    if [[ $time ]] && { ((left-- <= BACKUPS_KEPT)) || [[ $name == "$held" ]]; }; then
      echo "$name $time"
    else
      # The record first, so that a backup is never listed without its snapshot.
      request DELETE "etcd/$name.json"
      request DELETE "etcd/$name.db"
    fi
  done <"$SCRATCH/index" >"$SCRATCH/kept"
  mv "$SCRATCH/kept" "$SCRATCH/index"
}

# take_backup TIME
take_backup() {
  local name hash file=$SCRATCH/snapshot.db
  name=scheduled-$(date -u -d "@$1" +%Y%m%d-%H%M%S)-$(printf %04x "$RANDOM")
  etcdctl snapshot save "$file" >/dev/null
  if [[ $(head -c -32 "$file" | sha256) != "$(tail -c 32 "$file" | od -An -v -tx1 | tr -d ' \n')" ]]; then
    echo 'The snapshot does not end in its own checksum.' >&2
    return 1
  fi
  hash=$(sha256 <"$file")

  echo "$name" >>"$SCRATCH/index"
  upload "$SCRATCH/index" "$INDEX"
  upload "$file" "etcd/$name.db"
  if [[ $(storage -f "$OBJECTS_URL$(object_name "etcd/$name.db")?alt=media" | sha256) != "$hash" ]]; then
    echo 'The snapshot was not read back as it was written.' >&2
    return 1
  fi
  cat >"$SCRATCH/record" <<EOF
{"format": 1, "name": "$name", "takenAt": "$(date -u -d "@$1" +%Y-%m-%dT%H:%M:%S.000Z)", "reason": "schedule",
 "complete": true, "kubernetesVersion": "$KUBEROLL_VERSION",
 "etcd": {"version": "$(status_field Version)", "bytes": $(stat -c %s "$file"), "sha256": "$hash"}}
EOF
  upload "$SCRATCH/record" "etcd/$name.json"
  sed -i "\$s/\$/ $1/" "$SCRATCH/index"
  upload "$SCRATCH/index" "$INDEX"
  echo "Backup $name is complete, and verified."
}

main() {
  local now newest next=$WORK/next-backup
  now=$(date +%s)
  if [[ -s $next ]] && ((now < $(<"$next"))); then return; fi
  rm -rf "$SCRATCH"
  install -d -m 700 "$SCRATCH"
  trap 'rm -rf "$SCRATCH"' EXIT
  etcdctl endpoint status --write-out fields >"$SCRATCH/status"
  if [[ $(status_field Leader) != "$(status_field MemberID)" ]]; then return; fi

  request GET "$INDEX"
  mv "$SCRATCH/answer" "$SCRATCH/index"
  newest=$(awk 'NF == 2 { time = $2 } END { print time + 0 }' "$SCRATCH/index")
  if ((now / BACKUP_SECONDS > newest / BACKUP_SECONDS)); then
    # A snapshot is work for etcd, so a failed one is not tried again at once.
    echo $((now + (BACKUP_SECONDS < 300 ? BACKUP_SECONDS : 300))) >"$next"
    prune
    take_backup "$now"
    prune
    upload "$SCRATCH/index" "$INDEX"
  fi
  echo $(((now / BACKUP_SECONDS + 1) * BACKUP_SECONDS)) >"$next"
}

main
