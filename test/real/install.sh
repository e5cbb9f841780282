#!/usr/bin/env bash
# Installs the real programs that the tests run, once, into a cache outside the work tree.
set -euo pipefail

cache=${KUBEROLL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kuberoll}

cannot() {
  echo "The tests against real programs cannot run here: $1." >&2
  exit 1
}

# Built beside its place and then moved, so that an interrupted install leaves nothing that looks whole.
install_once() {
  local target=$cache/$1 work=$cache/$1.partial
  [[ -d $target/bin ]] && return
  echo "Installing $1 in $cache" >&2
  rm -rf "$work" "$target"
  "${@:2}" "$work"
  mv "$work" "$target"
}

from_conda() {
  command -v micromamba >/dev/null || cannot "$2 comes from conda-forge, and micromamba is not on the PATH"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

fetch_kubernetes() {
  from_conda "$2" "kubernetes-server=$1" "kubernetes-node=$1" "kubernetes-client=$1"
}

fetch_gcloud() {
  from_conda "$1" google-cloud-sdk=588.0.0
}

# Debian 13 has etcd 3.5, which also runs on Debian 12. The host's own apt state is left alone.
fetch_etcd() {
  local state=$1/apt mirror
  command -v apt-get >/dev/null || cannot 'etcd comes from Debian, and apt-get is not on the PATH'
  # shellcheck disable=SC2016 # apt's own placeholder
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$') ||
    cannot "etcd comes from Debian, which is not among apt's sources"
  mkdir -p "$state/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  (
    cd "$state"
    "${apt[@]}" update
    "${apt[@]}" download etcd-server etcd-client
    for package in *.deb; do dpkg-deb -x "$package" files; done
  )
  mv "$state/files/usr/bin" "$1/bin"
  rm -rf "$state"
}

[[ $(uname -s) == Linux ]] || cannot 'they need Linux'
mkdir -p "$cache"
exec 9>"$cache/install.lock"
flock 9
install_once kubernetes-v1.33.4 fetch_kubernetes 1.33.4 >&2
install_once kubernetes-v1.34.3 fetch_kubernetes 1.34.3 >&2
install_once etcd-v3.5 fetch_etcd >&2
install_once gcloud-588 fetch_gcloud >&2
echo "$cache"
