#!/usr/bin/env bash
# After `tests/run.sh sanitized`: prints the share of lines that the tests ran, and fails if a folder is below its floor.
# The lines that never ran are listed in build/sanitized/uncovered.txt.
set -euo pipefail
# shellcheck source=tests/setup.sh
source "$(dirname "$0")/../setup.sh"

floors='policy=95 launcher=90'
directory=$(cd "$builds/sanitized" && pwd -P)

annotated_sources() {
    (cd "$directory" && find . -name '*.gcno' -not -path '*/tests/*' -exec gcov --stdout {} + 2>/dev/null)
}

# gcov prints "COUNT:LINE:TEXT", where COUNT is "-" for a line with no code and "#####" for one that never ran.
annotated_sources | awk -F: -v prefix="$checkout/" -v floors="$floors" -v list="$directory/uncovered.txt" '
    $2 == 0 && $3 == "Source" {
        file = index($4, prefix) == 1 ? substr($4, length(prefix) + 1) : ""
    }
    file == "" || file ~ /^launcher\/sandbox\/seccomp\/(generate|dispatch|syscalls)\./ || $2 + 0 == 0 || $1 ~ /-$/ { next }
    {
        line = file ":" ($2 + 0)
        ran[line] += $1 ~ /[1-9]/
        code[line] = substr($0, length($1 $2) + 3)
    }
    END {
        sorted = "sort -t: -k1,1 -k2,2n >\"" list "\""
        printf "" | sorted
        for (line in ran) {
            folder = substr(line, 1, index(line, "/") - 1)
            total[folder]++
            if (ran[line])
                covered[folder]++
            else
                print line ":" code[line] | sorted
        }
        close(sorted)
        count = split(floors, words, /[ =]/)
        for (i = 1; i < count; i += 2) {
            folder = words[i]
            share = total[folder] ? 100 * covered[folder] / total[folder] : 0
            printf "%-9s %5.1f%% of %d lines; the floor is %d%%\n", folder "/", share, total[folder], words[i + 1]
            failed += share < words[i + 1]
        }
        if (failed)
            print "The lines that never ran are in " list
        exit failed > 0
    }'
