#!/usr/bin/env bash
# Runs a build of filter_test.c, with the system call numbers of that compiler's own headers on its stdin.
# Usage: filter.sh COMPILER [EMULATOR...] PROGRAM
set -euo pipefail

if [[ ! -x ${*: -1} ]]; then
    echo "skipped: needs ${*: -1}"
    exit 77
fi
header='#include <sys/syscall.h>'
{
    echo "$header"
    "$1" -E -dM - <<<"$header" | sed -nE 's/^#define SYS_([a-z0-9_]+) .*/"\1" SYS_\1/p'
} | "$1" -E -P - | tr -d '"' | "${@:2}"
