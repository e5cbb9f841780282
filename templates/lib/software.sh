# shellcheck shell=bash
# Programs and images. Nothing comes from a package manager, and nothing unverified is run.

STAMPS=/var/lib/kuberoll
MIRROR_CA=/etc/kuberoll/mirror-ca.crt
CREDENTIALS=/etc/kuberoll/registry-credentials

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
  sync -f /usr/local/bin
  echo "$wanted" >"$STAMPS/$name.sha256"
}

start_containerd() {
  step 'starting containerd'
  mkdir -p /etc/containerd/certs.d
  install -m 600 /dev/null /etc/containerd/config.toml
  # containerd 2 reads this format too.
  cat >/etc/containerd/config.toml <<EOF
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${IMAGES[pause]}"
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

# containerd gets the credentials, not the kubelet, since it pulls the pause image by itself.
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
  if [[ $HAS_CREDENTIALS == true ]]; then
    cat >>/etc/containerd/config.toml <<EOF
[plugins."io.containerd.grpc.v1.cri".registry.configs."$host".auth]
auth = "$(base64 -w 0 "$CREDENTIALS")"
EOF
  fi
}

export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=true

images() {
  ctr --namespace k8s.io images "$@"
}

# Pulling now makes a missing image a failed boot with a name on it, not a pod that never starts.
pull_images() {
  step 'pulling images'
  in_parallel pull_image "${!IMAGES[@]}"
}

pull_image() {
  local image=${IMAGES[$1]} login=()
  if [[ $(images check --quiet "name==\"$image\"") ]]; then return; fi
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
