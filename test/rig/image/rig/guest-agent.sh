#!/bin/bash
# The part of Google's guest agent that traps the unwary: it makes balancers' addresses and the alias range local.
lists=(forwarded-ips)
grep -qx 'ip_aliases = false' /etc/default/instance_configs.cfg || lists+=(ip-aliases)

add_routes() {
  local list range
  for list in "${lists[@]}"; do
    for range in $(curl -fsS -H 'Metadata-Flavor: Google' \
      "http://metadata.google.internal/computeMetadata/v1/instance/network-interfaces/0/$list/?recursive=true&alt=text"); do
      ip route replace to local "$range" scope host dev ens4 proto 66
    done
  done
}

add_routes
systemd-notify --ready
while sleep 3; do add_routes; done
