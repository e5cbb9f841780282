#!/usr/bin/env bash
# Installs the real programs that the tests run, once, into a cache outside the work tree.
# `install.sh release` installs only kuberoll's first release.
set -euo pipefail

cache=${KUBEROLL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kuberoll}

cannot() {
  echo "The tests against real programs cannot run here: $1." >&2
  exit 1
}

# install_once NAME COMMAND ARG…: runs COMMAND FOLDER ARG…. A mark beside the folder shows an interrupted install.
install_once() {
  local folder=$cache/$1
  [[ -d $folder/bin && ! -e $folder.partial ]] && return
  echo "Installing $1 in $cache"
  rm -rf "$folder"
  touch "$folder.partial"
  "$2" "$folder" "${@:3}"
  rm "$folder.partial"
}

# from_conda FOLDER PACKAGE…
from_conda() {
  command -v micromamba >/dev/null || cannot "$2 comes from conda-forge, and micromamba is not on the PATH"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# gcloud_from_conda FOLDER VERSION: it runs from where it is unpacked, since linking its 50,000 files takes a minute.
gcloud_from_conda() {
  from_conda "$1" python=3.12
  CONDA_PKGS_DIRS=$1/packages from_conda "$1/unlinked" "google-cloud-sdk=$2" --no-deps --download-only
  ln -s "$(find "$1/packages" -path '*/share/google-cloud-sdk-*/lib/gcloud.py')" "$1/bin/gcloud.py"
}

# from_debian FOLDER SUITE PACKAGE…: only their programs, leaving the host's own apt state alone.
from_debian() {
  local state=$1/apt mirror
  command -v apt-get >/dev/null || cannot "$3 comes from Debian, and apt-get is not on the PATH"
  # shellcheck disable=SC2016 # apt's own placeholder
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p) ||
    cannot "$3 comes from Debian, which is not among apt's sources"
  mkdir -p "$state/lists/partial" "$1/bin"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  (
    cd "$state"
    "${apt[@]}" update
    "${apt[@]}" download "${@:3}"
    for package in *.deb; do dpkg-deb -x "$package" files; done
  )
  find "$state/files" -path '*/bin/*' ! -type d -exec mv -t "$1/bin" {} +
  rm -rf "$state"
}

# from_history FOLDER COMMIT: kuberoll as it was, with the dependencies of its own lock file.
from_history() {
  local root
  root=$(dirname "$0")/../..
  git -C "$root" cat-file -e "$2^{commit}" 2>/dev/null ||
    cannot "commit $2 is not in this clone, so run \`git fetch --unshallow\`"
  mkdir -p "$1/bin"
  git -C "$root" archive "$2" | tar -x -C "$1"
  (cd "$1" && npm ci --include=dev --ignore-scripts --prefer-offline --no-audit --loglevel error && node scripts/build.js)
  ln -s ../dist/kuberoll.js "$1/bin/kuberoll"
}

# A network namespace needs `ip` to bring its loopback up.
install_iproute2() {
  command -v ip >/dev/null && return
  apt-get update -qq
  apt-get install -y -qq iproute2
}

install_release() {
  install_once kuberoll-v0.1.0 from_history 60312af70e56764189dea3c666d022892fd5aecb
}

install_all() {
  local version
  install_release
  # The older ones are for test/real/removals.test.ts alone.
  for version in ${KUBEROLL_TEST_EXHAUSTIVE:+1.22.4 1.23.6 1.24.3 1.25.3 1.29.4 1.30.3 1.31.4 1.32.3}; do
    install_once "kubernetes-v$version" from_conda kubernetes-{server,node}="$version"
  done
  for version in 1.33.4 1.34.3; do
    install_once "kubernetes-v$version" from_conda kubernetes-{server,node,client}="$version"
  done
  # Debian 13 has etcd 3.5, which also runs on Debian 12.
  install_once etcd-v3.5 from_debian trixie etcd-server etcd-client
  install_once busybox from_debian bookworm busybox-static dash
  install_once gcloud-v588 gcloud_from_conda 588.0.0
  install_once node-current from_conda 'nodejs>=24'
  install_once opentofu from_conda opentofu=1.11.5 terraform-provider-google=7.33.0
  install_iproute2
  install_once linters from_conda actionlint shellcheck
}

[[ $(uname -s) == Linux ]] || cannot 'they need Linux'
mkdir -p "$cache"
exec 9>"$cache/install.lock"
flock 9
"install_${1:-all}" >&2
echo "$cache"
