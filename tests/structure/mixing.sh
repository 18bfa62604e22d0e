#!/usr/bin/env bash
# Usage: mixing.sh COMPILER [OPTION]...
# Passes each kind of verified directory to a function of each kind. Only the matching pairs may compile.
set -euo pipefail

declare -A calls=(
    [root]='root_read(directory, "file", 1)'
    [state]='state_find(0, 0, directory, 0)'
    [runtime]='runtime_open(0, directory, 0, 0)'
)
status=0

for given in "${!calls[@]}"; do
    for wanted in "${!calls[@]}"; do
        verdict=compiles expected=refused
        [[ $given != "$wanted" ]] || expected=compiles
        messages=$("$@" -Wno-error -fsyntax-only -x c - 2>&1 <<END
#include "launcher/system/root.h"
#include "launcher/store/stores.h"
bool use(struct ${given}_directory *directory);
bool use(struct ${given}_directory *directory) { return ${calls[$wanted]}; }
END
        ) || verdict=refused
        echo "a $given directory where a $wanted directory belongs: $verdict"
        if [[ $verdict != "$expected" ]]; then
            echo "expected: $expected" "$messages"
            status=1
        fi
    done
done
exit $status
