#!/usr/bin/env bash
# Gathers the tools that Debian lacks: those of package.json, which it installs in DIRECTORY once, and those of
# conda-packages.txt, which it finds by way of PATH. The build may be out of an ordinary user's reach, so
# DIRECTORY/reachable leads to a copy under /tmp, which --remove takes away again.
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

umask 022
copy=$(mktemp -d /tmp/stile-tools.XXXXXX)
ln -s "$copy" reachable
chmod 755 "$copy"

share() {
    cp -a --link "$1" "$copy/$2" 2>/dev/null || { rm -rf "${copy:?}/$2" && cp -a "$1" "$copy/$2"; }
}

# A test whose tool is missing says so itself.
if command -v npm >/dev/null; then
    if ! cmp -s "$here/package.json" installed; then
        cp "$here/package.json" .
        npm install --no-package-lock --ignore-scripts --no-audit --no-fund
        cp package.json installed
    fi
    share node_modules node_modules
fi
for directory in ${PATH//:/ }; do
    if [[ -d $directory/../conda-meta && -x $directory/../lib/dotnet/dotnet && ! -d $copy/conda ]]; then
        share "$(realpath "$directory/..")" conda
    fi
done
