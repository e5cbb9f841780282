# shellcheck shell=bash
# Progress and failure, as lines on the serial console that the command line reads back.

# boot/kubeadm/script.ts knows the end of a script's head by this command.
set -euo pipefail
shopt -s nullglob inherit_errexit
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
umask 022

# Lasts for one boot. It holds secrets, so only root may enter.
WORK=/run/kuberoll

say() {
  printf 'kuberoll-boot: %s: %s\n' "$1" "$2" >&2
  # Google's newer script runner logs to syslog alone, and can lose a script's last lines.
  if [[ $1 != step ]]; then printf 'kuberoll-boot: %s: %s\n' "$1" "$2" 2>/dev/null >>/dev/console || true; fi
}

step() {
  STEP=$1
  say step "$1"
}

# Whoever reads the console may have no other way into this VM.
show_logs() {
  local log
  systemctl is-active -q kubelet || return 0
  journalctl -q -o cat -n 5 -u kubelet | cut -c 1-300
  for log in /var/log/pods/kube-system_{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}-*/*/*.log; do
    tail -v -n 3 "$log" | cut -c 1-300
  done
}

# fail CODE SENTENCE
fail() {
  show_logs >&2 || true
  say failed "$1: $2"
  touch "$WORK/failed"
  exit 1
}

report_exit() {
  local status=$?
  if ((status != 0)) && [[ ! -e $WORK/failed ]]; then
    say failed "unexpected: A command ended with status $status while $STEP. Its words are above."
  fi
}

begin() {
  install -d -m 700 "$WORK"
  rm -f "$WORK/failed"
  STEP=starting
  trap report_exit EXIT
  say started "$KUBEROLL_ROLE $KUBEROLL_VERSION"
}

# ready HOW
ready() {
  say ready "$KUBEROLL_VERSION $1"
}

# retry SECONDS CODE WHAT COMMAND…
# WHAT completes "waiting for". `set -e` does not reach into COMMAND, so it must pass on its own failures.
retry() {
  local seconds=$1 code=$2 what=$3
  shift 3
  local began=$SECONDS told=$SECONDS log=$WORK/attempt.$BASHPID reason
  until "$@" >"$log" 2>&1; do
    reason=$(sed '/^To see the stack trace/d; /^\s*$/d' "$log" | tail -n 2 | tr '\n' ' ' | cut -c 1-500)
    ((SECONDS - began < seconds)) || fail "$code" "Waited ${seconds}s for $what: $reason"
    if ((SECONDS - told >= 15)); then
      say step "waiting for $what: $reason"
      told=$SECONDS
    fi
    sleep $((SECONDS - began < 60 ? 1 : 5))
  done
}
