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

apt_options=()

# For a machine whose lists are stale or of another release: asks its own Debian mirrors, and leaves its apt alone.
use_private_lists() {
    local release=$1 codename keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    grep -qx ID=debian /etc/os-release || return
    mkdir -p lists/partial
    # shellcheck disable=SC2016 # These are apt's own variables.
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' | sort -u \
        | sed -nE "s#^(\\S+) $codename(-security)?\$#deb [arch=amd64 signed-by=$keyring] \\1 $release\\2 main#p" \
            >sources.list
    [[ $release != *-backports ]] || sed -i '/-security main$/d' sources.list
    apt_options=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o Acquire::Languages=none)
    apt-get "${apt_options[@]}" -qq -o APT::Sandbox::User="$(id -un)" update
}
