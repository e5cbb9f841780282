#!/usr/bin/env bash
# Runs test/real and test/rig. Arguments go to jest: `npm run test:real -- test/real/etcd`.
set -euo pipefail
cd "$(dirname "$0")/../.."

export METADATA_SERVER_DETECTION=none
KUBEROLL_CACHE=$(bash test/real/install.sh)
export KUBEROLL_CACHE

jest=(node --experimental-vm-modules --no-warnings node_modules/jest/bin/jest.js --config test/real/jest.config.js)
if (($# > 0)); then exec "${jest[@]}" --runInBand "$@"; fi

# The others are over before the rig has built its image and come to measuring outages.
"${jest[@]}" test/real/ &
others=$!
status=0
"${jest[@]}" --runInBand test/rig/ || status=$?
wait "$others"
exit "$status"
