#!/usr/bin/env bash
# Installs what is missing, then runs every test against two builds:
#
#   release    static, as shipped; the slow suites run here only
#   sanitized  dynamic, with AddressSanitizer and UndefinedBehaviorSanitizer; it also counts the lines that ran
#
# Usage: tests/run.sh [release | sanitized] [CTEST_OPTION]...      for instance: tests/run.sh release -R e2e/files
#
# Started by root, it runs each end-to-end test as root and as an ordinary user; otherwise the root runs are skipped.
# With CI=true a skipped test is a failure, unless it needs a newer Landlock than this kernel has. The builds go in
# build/, or in $STILE_BUILD_DIR.
set -euo pipefail
# shellcheck source=tests/setup.sh
source "$(dirname "$0")/setup.sh"

run_ctest() {
    local directory=$builds/$1
    shift
    (cd "$directory" && ctest -j "$jobs" --output-on-failure --no-tests=error "$@") || return
    # ctest counts a program as passed even if it skipped some of its tests.
    grep -h '^skipped: ' "$directory/Testing/Temporary/LastTest.log" | sort | uniq -c || true
}

test_release() {
    echo "== The release build"
    # Without these libraries the aarch64 tests are skipped.
    quietly "$checkout/tests/package/sysroot.sh" "$builds/sysroot" || true
    build release -DCMAKE_BUILD_TYPE=Release -DSTILE_WERROR=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    run_ctest release "$@"
}

test_sanitized() {
    echo "== The sanitized build"
    build sanitized -DCMAKE_BUILD_TYPE=Debug -DSTILE_WERROR=ON -DSTILE_STATIC=OFF -DSTILE_SANITIZE=ON \
        -DSTILE_COVERAGE=ON
    find "$builds/sanitized" -name '*.gcda' -delete

    # Under /tmp, because the ordinary user may be unable to reach the build. See coverage/counters.c.
    local status=0
    counters=$(mktemp /tmp/stile-counters.XXXXXX)
    trap 'rm -f "$counters"' EXIT
    chmod 666 "$counters"
    STILE_TEST_COVERAGE=$counters run_ctest sanitized -LE slow "$@" || status=$?
    GCOV_SHARED_FILE=$counters GCOV_SHARED_SAVE=1 "$builds/sanitized/stile" --version >/dev/null
    return $status
}

mapfile -t packages < <(list_entries "$checkout"/tests/{,*/}packages.txt)
install_packages "${packages[@]}"
mapfile -t packages < <(list_entries "$checkout"/tests/{,*/}conda-packages.txt)
install_conda_packages "${packages[@]}"
export PATH=$PATH:$builds/conda/bin

case ${1-} in
release) test_release "${@:2}" ;;
sanitized) test_sanitized "${@:2}" ;;
*)
    status=0
    bash "$0" release "$@" || status=$?
    bash "$0" sanitized "$@" || status=$?
    exit $status
    ;;
esac
