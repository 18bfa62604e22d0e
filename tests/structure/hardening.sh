#!/usr/bin/env bash
# Usage: hardening.sh BINARY OBJECT...
# A static binary holds libc's own checks whatever the flags were, so those two are looked for in the objects.
set -euo pipefail
export LC_ALL=C

headers=$(readelf --wide --file-header --program-headers --dynamic "$1")
imports=$(nm --undefined-only "${@:2}")
status=0

expect() {
    if grep -Eq "$3" <<<"$2"; then
        echo "has $1"
    else
        echo "LACKS $1"
        status=1
    fi
}

expect "a random load address" "$headers" 'Type: +DYN'
expect "read-only relocations" "$headers" 'GNU_RELRO'
expect "immediate binding" "$headers" 'BIND_NOW|Flags:.* NOW'
expect "a stack that cannot be executed" "$headers" 'GNU_STACK.* RW +0x'
expect "a stack protector" "$imports" '__stack_chk_fail'
expect "fortified calls" "$imports" '__[a-z]+_chk$'
exit $status
