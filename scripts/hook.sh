#!/bin/sh
# Starts kuberoll from pre-commit's own clone, which is built at the first run. With `language: node`, pre-commit
# would install the clone globally, and npm races with itself when it does so with a git URL that needs a build.
set -eu
root=$(dirname "$0")/..
[ -e "$root/dist/kuberoll.js" ] || (cd "$root" && node scripts/ready.js >&2)
exec node "$root/dist/kuberoll.js" "$@"
