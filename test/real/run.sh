#!/usr/bin/env bash
# Runs test/real and test/rig. Arguments go to jest: `npm run test:real -- test/real/etcd`.
set -euo pipefail
cd "$(dirname "$0")/../.."

export METADATA_SERVER_DETECTION=none
KUBEROLL_CACHE=$(bash test/real/install.sh)
export KUBEROLL_CACHE

jest=(node --experimental-vm-modules --no-warnings node_modules/jest/bin/jest.js --config test/real/jest.config.js)
if (($# > 0)); then exec "${jest[@]}" --runInBand "$@"; fi

status=0
# The node on a real kernel can use only one core, so test/real runs beside it.
"${jest[@]}" --runInBand test/rig/kernel/ &
"${jest[@]}" test/real/ || status=$?
wait $! || status=$?
# The rest of the rig measures outages, so it has the machine to itself.
"${jest[@]}" --runInBand 'test/rig/[^/]+$'
exit "$status"
