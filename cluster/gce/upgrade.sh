#!/bin/sh
# Upgrades a cluster. Node finds the package, since it follows symlinks the same way on every OS.
exec node -e 'import(new URL("../start.js", url.pathToFileURL(fs.realpathSync(process.argv[1]))))' -- "$0" upgrade.sh "$@"
