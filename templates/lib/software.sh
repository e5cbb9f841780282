# shellcheck shell=bash
# Programs and images. Nothing comes from a package manager, and nothing unverified is run.

STAMPS=/var/lib/kuberoll
MIRROR_CA=/etc/kuberoll/mirror-ca.crt
CREDENTIALS=/etc/kuberoll/registry-credentials
PULLING=$STAMPS/pulling
BOOT_ID=/proc/sys/kernel/random/boot_id

# mark FILE, unmark FILE: around work that a power cut would leave half done. The file holds the boot's id.
mark() {
  mkdir -p "$STAMPS"
  cat "$BOOT_ID" >"$1"
  sync -f "$1"
}

unmark() {
  if [[ ! -e $1 ]]; then return; fi
  rm "$1"
  sync -f "$STAMPS"
}

fetch_mirror_access() {
  if [[ $HAS_MIRROR_CA == true ]]; then keep_object mirror/ca.crt "$MIRROR_CA"; fi
  if [[ $HAS_CREDENTIALS == true ]]; then keep_object mirror/credentials "$CREDENTIALS"; fi
}

# in_parallel FUNCTION ITEM…
in_parallel() {
  local function=$1 item job status=0 jobs=()
  shift
  for item; do
    "$function" "$item" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || status=$?; done
  return "$status"
}

install_programs() {
  step 'installing programs'
  mkdir -p "$STAMPS" /opt/cni/bin
  cat /etc/ssl/certs/ca-certificates.crt >"$WORK/trusted.crt"
  if [[ $HAS_MIRROR_CA == true ]]; then cat "$MIRROR_CA" >>"$WORK/trusted.crt"; fi
  in_parallel install_program "${!URLS[@]}"
}

install_program() {
  local name=$1 url=${URLS[$1]} wanted=${SHA256S[$1]} file=$STAMPS/$1.download found
  if grep -qsx "$wanted" "$STAMPS/$name.sha256"; then return; fi

  retry 300 download "$url" curl -fsSL --connect-timeout 10 --speed-time 60 --cacert "$WORK/trusted.crt" -g -o "$file" "$url"
  found=$(sha256sum <"$file")
  [[ ${found%% *} == "$wanted" ]] || fail checksum "$url has SHA-256 ${found%% *}, not $wanted. Copy it again from its source."

  case $name in
    containerd) tar -xzf "$file" --no-same-owner -C /usr/local ;;
    cni) tar -xzf "$file" --no-same-owner -C /opt/cni/bin ;;
    *) install -m 755 "$file" "/usr/local/bin/$name" ;;
  esac
  rm "$file"
  # The stamp must not reach the disk before what it vouches for.
  sync -f /usr/local/bin /opt/cni/bin
  echo "$wanted" >"$STAMPS/$name.sha256"
}

start_containerd() {
  step 'starting containerd'
  discard_torn_images
  mkdir -p /etc/containerd/certs.d
  install -m 600 /dev/null /etc/containerd/config.toml
  # containerd 2 reads this format too.
  cat >/etc/containerd/config.toml <<EOF
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${IMAGES[pause]}"
image_pull_with_sync_fs = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
SystemdCgroup = true
[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "/etc/containerd/certs.d"
EOF
  if [[ $REGISTRY_URL ]]; then describe_registry; fi

  cat >/etc/systemd/system/containerd.service <<'EOF'
[Unit]
Description=containerd
[Service]
Type=notify
ExecStartPre=-/sbin/modprobe overlay
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
Restart=always
RestartSec=2
LimitNOFILE=1048576
TasksMax=infinity
OOMScoreAdjust=-999
EOF
  systemctl daemon-reload
  systemctl restart containerd
}

# After a power cut in mid-pull, containerd takes images for whole whose files are empty.
discard_torn_images() {
  if [[ ! -e $PULLING || $(<"$PULLING") == "$(<"$BOOT_ID")" ]]; then return; fi
  step 'discarding images that a power cut interrupted'
  systemctl stop containerd 2>/dev/null || true
  rm -rf /var/lib/containerd/*
}

describe_registry() {
  local host=${REGISTRY_URL#*://} trust=
  if [[ $HAS_MIRROR_CA == true ]]; then trust="ca = \"$MIRROR_CA\""; fi
  mkdir -p "/etc/containerd/certs.d/$host"
  cat >"/etc/containerd/certs.d/$host/hosts.toml" <<EOF
server = "$REGISTRY_URL"
$trust
[host."$REGISTRY_URL"]
capabilities = ["pull", "resolve"]
$trust
EOF
  if [[ $HAS_CREDENTIALS == true ]]; then provide_credentials "$host" "$(base64 -w 0 "$CREDENTIALS")"; fi
}

# provide_credentials HOST AUTH
provide_credentials() {
  install -D -m 600 /dev/null /.docker/config.json
  printf '{"auths":{"%s":{"auth":"%s"}}}\n' "$1" "$2" >/.docker/config.json
  # The kubelet reads only the first such file, so one of the user's would hide ours. Then containerd must be told,
  # in a form that it has deprecated.
  if [[ -e /var/lib/kubelet/config.json ]] || grep -qsF config.json "$ATTRIBUTES/after"; then
    printf '[plugins."io.containerd.grpc.v1.cri".registry.configs."%s".auth]\nauth = "%s"\n' "$1" "$2" >>/etc/containerd/config.toml
  fi
}

export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=true

images() {
  ctr --namespace k8s.io images "$@"
}

# Pulling now makes a missing image a failed boot with a name on it, not a pod that never starts.
pull_images() {
  step 'pulling images'
  local name missing=()
  for name in "${!IMAGES[@]}"; do
    [[ $(images check --quiet "name==\"${IMAGES[$name]}\"") ]] || missing+=("$name")
  done
  if ((${#missing[@]} > 0)); then mark "$PULLING"; fi
  in_parallel pull_image "${missing[@]}"
  # containerd has no credentials to pull this one again, so the kubelet must never collect it.
  images label "${IMAGES[pause]}" io.cri-containerd.pinned=pinned >/dev/null
  if [[ -e $PULLING ]]; then sync -f /var/lib/containerd; fi
  unmark "$PULLING"
}

pull_image() {
  local image=${IMAGES[$1]} login=()
  if [[ $HAS_CREDENTIALS == true && $image == "${REGISTRY_URL#*://}"/* ]]; then login=(--user "$(<"$CREDENTIALS")"); fi
  retry 300 image "$image" timeout 600 ctr --namespace k8s.io images pull --local --hosts-dir /etc/containerd/certs.d "${login[@]}" "$image"
}

# unpack_image NAME: copies its files to /opt/kuberoll/NAME, for the tools among them.
unpack_image() {
  local image=${IMAGES[$1]} target=/opt/kuberoll/$1 view=$WORK/view-$1
  if grep -qsxF "$image" "$STAMPS/$1.image"; then return; fi
  rm -rf "$target"
  mkdir -p "$target" "$view"
  images mount "$image" "$view" >/dev/null
  cp -a "$view/." "$target"
  images unmount --rm "$view" >/dev/null
  sync -f "$target"
  echo "$image" >"$STAMPS/$1.image"
}
