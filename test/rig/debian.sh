# shellcheck shell=bash
# What the rig's two install scripts share. Each defines `check_host` and `build`, and ends with `install_once NAME`.

cache=${KUBEROLL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kuberoll}

cannot() {
  echo "The rig cannot run here: $1." >&2
  exit 1
}

# install_once NAME: runs `build` for a folder named by the hash of the scripts, and prints that folder.
install_once() {
  out=$cache/$1-$(cat "$0" "${BASH_SOURCE[0]}" | sha256sum | cut -c 1-12)
  work=$out/work
  root=$out/root
  [[ $(uname -sm) == 'Linux x86_64' ]] || cannot 'it needs Linux on x86-64'
  ((EUID == 0)) || cannot 'it needs root, to make namespaces and cgroups'
  command -v apt-get >/dev/null || cannot 'its programs come from Debian'
  check_host >&2
  mkdir -p "$cache"
  exec 9>"$cache/$1-install.lock"
  flock 9
  if [[ ! -e $out/complete ]]; then
    echo "Building an image in $out" >&2
    rm -rf "$out"
    mkdir -p "$work"
    build >&2
    rm -rf "$work"
    touch "$out/complete"
  fi
  echo "$out"
}

# install_on_host PACKAGE…
install_on_host() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=600 "$@"
}

# bootstrap SUITE PACKAGE…: a root that has never booted.
bootstrap() {
  local packages=${*:2}
  # In namespaces of its own, its mounts end with it, and no package's script can signal the host's processes.
  unshare --mount --pid --fork --kill-child --mount-proc \
    debootstrap --variant=minbase --include="${packages// /,}" "$1" "$root" >"$work/debootstrap.log" ||
    cannot "debootstrap failed: see $work/debootstrap.log"
  rm "$root"/var/cache/apt/archives/*.deb "$root"/etc/{machine-id,resolv.conf,hostname}
  touch "$root/etc/machine-id"
}

# mask UNIT…
mask() {
  local unit
  for unit; do ln -sf /dev/null "$root/etc/systemd/system/$unit"; done
}

# unpack_packages SUITE PACKAGE…: into $work/files, leaving the host's own apt state alone.
unpack_packages() {
  local suite=$1 state=$work/apt-$1 mirror package
  shift
  mkdir -p "$state/lists/partial"
  read -r _ mirror _ <"$root/etc/apt/sources.list"
  echo "deb [signed-by=$root/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state" -o APT::Sandbox::User=root)
  (cd "$state" && "${apt[@]}" update && "${apt[@]}" download "$@")
  for package in "$state"/*.deb; do dpkg-deb -x "$package" "$work/files"; done
}

# In the shapes that their makers publish.
make_downloads() {
  mkdir "$out/downloads"
  tar -C "$work/files/usr" -czf "$out/downloads/containerd" bin/{containerd,containerd-shim-runc-v2,ctr}
  tar -C "$work/files/usr/lib/cni" -czf "$out/downloads/cni" ./{ptp,host-local,loopback,portmap}
  cp "$work/files/usr/sbin/runc" "$out/downloads/runc"
}
