#!/usr/bin/env bash
# Runs one built fuzzer, starting from its seeds. An input that fails is left in DIRECTORY.
# Usage: one.sh DIRECTORY TARGET [LIBFUZZER_OPTION]...
set -euo pipefail
directory=$1 target=$2
shift 2

# Long enough to pass the limit on a policy's line, on a script's head and on a TLS hello.
case $target in
policy) longest=9000 ;;
script) longest=300 ;;
hello) longest=17500 ;;
*) longest=1000 ;;
esac

found=$(mktemp -d)
trap 'rm -rf "$found"' EXIT
"$directory/fuzz_$target" -max_len="$longest" -timeout=20 -rss_limit_mb=1024 -print_final_stats=1 \
    -artifact_prefix="$directory/$target-" "$@" "$found" "$(dirname "$0")/corpus/$target"
