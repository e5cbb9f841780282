#!/bin/bash
# As Google's script runner does: fetch the script, run it, and copy its output to the serial console.
# Its newer versions can lose the last lines, so this one always loses the word that the script is ready.
ln -sf /rig/serial /dev/console
script=$(mktemp)
curl -fsS --retry 5 --retry-connrefused -H 'Metadata-Flavor: Google' -o "$script" \
  http://metadata.google.internal/computeMetadata/v1/instance/attributes/startup-script || exit
{
  /bin/bash "$script" 2>&1
  echo "exit status $?"
} | grep --line-buffered -av 'kuberoll-boot: ready' | while IFS= read -r line; do printf '[%4d] startup-script: %s\n' "$SECONDS" "$line"; done >>/rig/serial
