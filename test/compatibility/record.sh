#!/usr/bin/env bash
# Writes the golden files again, from the first release. That is needed after a change to these tests or to
# what the sandbox holds. It cannot make a change to kuberoll pass. Arguments go to jest.
set -euo pipefail
cd "$(dirname "$0")/../.."

KUBEROLL_RECORD_FROM=$(bash test/real/install.sh release)/kuberoll-v0.1.0
export KUBEROLL_RECORD_FROM
exec node --experimental-vm-modules --no-warnings node_modules/jest/bin/jest.js --runInBand \
  --testPathIgnorePatterns=/node_modules/ --testPathPatterns=test/compatibility/ "$@"
