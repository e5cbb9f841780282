#!/bin/sh
# Creates a cluster. Node finds the package, since it follows symlinks the same way on every OS.
settings=$(dirname -- "$0")/env.sh
# shellcheck source=/dev/null
if [ -f "$settings" ]; then set -a && . "$settings"; fi
exec node -e 'import(new URL("start.js", url.pathToFileURL(fs.realpathSync(process.argv[1]))))' -- "$0" kube-up.sh "$@"
