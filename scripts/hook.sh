#!/bin/sh
# Starts kuberoll-lint from the clone that pre-commit or GitHub Actions made, and builds it at the first run.
# With `language: node`, pre-commit would install all of kuberoll, cloud clients included.
set -eu
root=$(dirname "$0")/..
package=$root/.cache/kuberoll-lint
[ -d "$package" ] || node "$root/scripts/lint-package/from-clone.js" "$package"
exec node "$package/dist/kuberoll-lint.js" "$@"
