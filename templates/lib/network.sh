# shellcheck shell=bash
# Pods take their addresses from the VM's alias range, which the VPC routes with no overlay.

set_up_network() {
  step 'setting up the pod network'
  local nic
  nic=$(ip -o -4 address show to "$ADDRESS" | awk '{ print $2; exit }')
  # Google's images turn forwarding off in a file that sorts before this one.
  echo 'net.ipv4.ip_forward = 1' >/etc/sysctl.d/99-kuberoll.conf
  sysctl -q -p /etc/sysctl.d/99-kuberoll.conf

  release_alias_range "$nic"
  provide_iptables
  shield_metadata "$(getent ahostsv4 "$METADATA_HOST" | awk 'NR == 1 { print $1 }')"
  masquerade_pods
  write_cni_config "$(<"/sys/class/net/$nic/mtu")"
}

# The guest agent claims the alias range for the VM itself, which would swallow the pods' traffic.
release_alias_range() {
  local settings=/etc/default/instance_configs.cfg
  touch "$settings"
  if ! grep -q '^ip_aliases *= *false' "$settings"; then
    sed -i '/^ip_aliases *=/d' "$settings"
    grep -q '^\[IpForwarding\]' "$settings" || printf '\n[IpForwarding]\n' >>"$settings"
    sed -i '/^\[IpForwarding\]/a ip_aliases = false' "$settings"
    # Which of these an image has depends on its age.
    systemctl try-restart google-guest-agent.service 2>/dev/null || true
    ggactl_plugin coreplugin restart &>/dev/null || true
  fi
  ip route flush table local exact "$ALIAS_RANGE" dev "$1"
}

# Not every image has iptables. kube-proxy's always does.
provide_iptables() {
  if [[ -x /usr/sbin/iptables ]]; then return; fi
  unpack_image kube-proxy
  cat >/usr/local/sbin/iptables <<'EOF'
#!/bin/sh
exec /usr/sbin/chroot /opt/kuberoll/kube-proxy /usr/sbin/xtables-nft-multi iptables "$@"
EOF
  chmod 755 /usr/local/sbin/iptables
}

# add_rule TABLE CHAIN RULE…
add_rule() {
  local table=$1
  shift
  iptables -w -t "$table" -C "$@" 2>/dev/null || iptables -w -t "$table" -A "$@"
}

# shield_metadata ADDRESS
# It serves the join token and the VM's identity, and is the DNS server too. Only pods are forwarded, so those
# on the host's network, such as the disk driver, keep their access. No filter rule can overrule `mangle`.
shield_metadata() {
  add_rule mangle FORWARD -d "$1" -p tcp ! --dport 53 -j DROP
}

# Private ranges can answer a pod directly; the rest of the world knows only the VM.
masquerade_pods() {
  local range
  iptables -w -t nat -N KUBEROLL-MASQUERADE 2>/dev/null || true
  for range in "$POD_RANGE" 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16; do
    add_rule nat KUBEROLL-MASQUERADE -d "$range" -j RETURN
  done
  add_rule nat KUBEROLL-MASQUERADE -j MASQUERADE
  add_rule nat POSTROUTING -s "$ALIAS_RANGE" -j KUBEROLL-MASQUERADE
}

# write_cni_config MTU
write_cni_config() {
  mkdir -p /etc/cni/net.d
  # Leases under /run end with the boot, as the pods that held them do.
  cat >/etc/cni/net.d/10-kuberoll.conflist <<EOF
{
  "cniVersion": "1.0.0",
  "name": "kuberoll",
  "plugins": [
    {
      "type": "ptp",
      "mtu": $1,
      "ipam": {
        "type": "host-local",
        "dataDir": "/run/cni/leases",
        "ranges": [[{ "subnet": "$ALIAS_RANGE" }]],
        "routes": [{ "dst": "0.0.0.0/0" }]
      }
    },
    { "type": "portmap", "capabilities": { "portMappings": true } }
  ]
}
EOF
}
