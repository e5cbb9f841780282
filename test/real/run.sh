#!/usr/bin/env bash
# Runs test/real and test/rig. Arguments go to jest: `npm run test:real -- test/real/etcd`.
# `--no-kernel` alone runs all but the node on a real kernel.
set -euo pipefail
cd "$(dirname "$0")/../.."

export METADATA_SERVER_DETECTION=none
KUBEROLL_CACHE=$(bash test/real/install.sh)
export KUBEROLL_CACHE

jest=(node --experimental-vm-modules --no-warnings node_modules/jest/bin/jest.js --config test/real/jest.config.js)
if (($# > 0)) && [[ $* != --no-kernel ]]; then exec "${jest[@]}" --runInBand "$@"; fi

status=0
"${jest[@]}" test/real/ || status=$?
# The rig measures outages, so it has the machine to itself.
"${jest[@]}" --runInBand 'test/rig/[^/]+$' || status=$?
if (($# == 0)); then "${jest[@]}" --runInBand test/rig/kernel/ || status=$?; fi
exit "$status"
