#!/usr/bin/env bash
# Fetches the newest of Debian's cloud kernels in a series, unless it is there already. The modules that the tests need
# go in IMAGE.modules. Installs nothing, and needs no root.
# Usage: fetch.sh SERIES RELEASE IMAGE      for instance: fetch.sh 6.12 bookworm build/vmlinuz-6.12
set -euo pipefail
# shellcheck source=tests/kernels/common.sh
source "$(dirname "$0")/common.sh"

series=$1
release=$2
image=$(realpath -m "$3")

download() {
    # Newer series keep the kernel itself in linux-binary, and their linux-image holds nothing.
    local package kind=image
    ((${series%%.*} < 7)) || kind=binary
    local pattern="^linux-$kind-${series//./\\.}\\.[0-9].*-cloud-amd64(-unsigned)?\$"
    package=$(apt-cache "${apt_options[@]}" search --names-only "$pattern" | cut -d ' ' -f 1 | sort -V | tail -n 1)
    [[ -n $package ]] && apt-get "${apt_options[@]}" -qq -o APT::Sandbox::User="$(id -un)" download "$package"
}

[[ ! -s $image || ! -d $image.modules ]] || exit 0
need_programs apt-get dpkg-deb
mkdir -p "$(dirname "$image")"
work=$(mktemp -d "$image.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

download || { use_private_lists "$release" && download; } || skip "Debian's package of Linux $series"
echo ./*.deb
dpkg-deb --extract ./*.deb files
mkdir -p "$image.modules"
find files -regextype egrep -regex '.*/(veth|(inet|tcp|unix)_diag)\.ko(\.xz)?' -exec mv -t "$image.modules" {} +
find files -type f -name 'vmlinuz*' -exec mv {} "$image" ';' -quit
[[ -s $image ]]
