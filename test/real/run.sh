#!/usr/bin/env bash
# Runs test/real and test/rig, one file at a time. Arguments go to jest: `npm run test:real -- test/real/etcd`.
set -euo pipefail
cd "$(dirname "$0")/../.."

export METADATA_SERVER_DETECTION=none
KUBEROLL_CACHE=$(bash test/real/install.sh)
export KUBEROLL_CACHE

exec node --experimental-vm-modules --no-warnings node_modules/jest/bin/jest.js \
  --config test/real/jest.config.js --runInBand "$@"
