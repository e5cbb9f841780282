# shellcheck shell=bash
# The metadata server, and the state bucket under the VM's own identity.

METADATA_HOST=metadata.google.internal
ATTRIBUTES=$WORK/attributes

metadata() {
  curl -fsS --max-time 10 --retry 5 --retry-connrefused --noproxy '*' -H 'Metadata-Flavor: Google' \
    "http://$METADATA_HOST/computeMetadata/v1/$1"
}

# shellcheck disable=SC2034 # The other parts read these.
learn_identity() {
  step 'reading metadata'
  NAME=$(metadata instance/name)
  PROJECT=$(metadata project/project-id)
  ZONE=$(metadata instance/zone)
  ZONE=${ZONE##*/}
  MACHINE_TYPE=$(metadata instance/machine-type)
  MACHINE_TYPE=${MACHINE_TYPE##*/}
  ADDRESS=$(metadata instance/network-interfaces/0/ip)
  ALIAS_RANGE=$(metadata instance/network-interfaces/0/ip-aliases/0) ||
    fail no-alias-range 'This VM has no alias IP range for its pods. Give its template one.'
}

# Copies our keys to files, so that a key that is absent is never confused with a request that failed.
copy_attributes() {
  local keys key
  keys=$(metadata instance/attributes/)
  rm -rf "$ATTRIBUTES"
  mkdir "$ATTRIBUTES"
  while read -r key; do
    if [[ $key == kuberoll-* ]]; then
      metadata "instance/attributes/$key" >"$ATTRIBUTES/${key#kuberoll-}"
    fi
  done <<<"$keys"
}

# storage CURL_ARGUMENT…
storage() {
  local token
  token=$(metadata instance/service-accounts/default/token | sed -n 's/.*"access_token" *: *"\([^"]*\)".*/\1/p') &&
    curl -sS --connect-timeout 10 --speed-time 60 -H @<(printf 'Authorization: Bearer %s\n' "$token") "$@"
}

# object_name NAME: of one of the cluster's objects, URL-encoded.
object_name() {
  printf '%s' "$PREFIX%2F${1//\//%2F}"
}

# A new service account, or a new grant to one, is refused for up to seven minutes.
IAM_SECONDS=420

# get_object ENCODED_NAME FILE
get_object() {
  install -D -m 600 /dev/null "$2.part"
  retry "$IAM_SECONDS" bucket "${1//%2F//} from the state bucket" storage -f -o "$2.part" "$OBJECTS_URL$1?alt=media"
  sync "$2.part"
  mv "$2.part" "$2"
}

# keep_object NAME FILE: fetches it once for each boot disk, so that a reboot does not need the bucket.
keep_object() {
  [[ -s $2 ]] || get_object "$(object_name "$1")" "$2"
}
