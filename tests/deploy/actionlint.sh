#!/bin/sh
# Usage: actionlint.sh WORKFLOW
set -eu

# Without shellcheck, actionlint would pass over the `run` scripts in silence.
for program in actionlint shellcheck; do
    if ! command -v $program >/dev/null; then
        echo "skipped: needs $program"
        [ "${CI-}" != true ] || exit 1
        exit 77
    fi
done

actionlint - <"$1"
# The same workflow with a misspelt input must not pass.
sed 's/inputs\.version/inputs.vresion/' "$1" | actionlint - | grep -q vresion
