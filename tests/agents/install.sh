#!/usr/bin/env bash
# Installs the agents of package.json in DIRECTORY, once, and runs none of them. The build may be out of an ordinary
# user's reach, so DIRECTORY/reachable leads to a copy under /tmp, which --remove takes away again.
# Usage: install.sh DIRECTORY [--remove]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd -P)
mkdir -p "$1"
cd "$1"
if [[ -L reachable && -O reachable ]]; then
    rm -rf "$(readlink reachable)"
fi
rm -f reachable
[[ ${2-} != --remove ]] || exit 0

if ! command -v npm >/dev/null; then
    echo "skipped: needs npm"
    [[ ${CI-} == true ]] || exit 77
    exit 1
fi
umask 022
if ! cmp -s "$here/package.json" installed; then
    cp "$here"/package.json .
    npm install --no-package-lock --ignore-scripts --no-audit --no-fund
    cp package.json installed
fi
copy=$(mktemp -d /tmp/stile-agents.XXXXXX)
ln -s "$copy" reachable
chmod 755 "$copy"
cp -a --link node_modules "$copy" 2>/dev/null || cp -a node_modules "$copy"
