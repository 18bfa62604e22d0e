# shellcheck shell=bash
# Shared by the scripts of this folder.

# Ends the test as skipped, or with CI=true as failed.
skip() {
    echo "skipped: needs $*"
    if [[ ${CI-} == true ]]; then
        exit 1
    fi
    exit 77
}

need_programs() {
    local program
    [[ $(uname -m) == x86_64 ]] || skip "an x86-64 machine"
    for program; do
        command -v "$program" >/dev/null || skip "$program"
    done
}
