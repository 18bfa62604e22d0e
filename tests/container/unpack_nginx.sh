#!/usr/bin/env bash
# Unpacks Debian's nginx into DIRECTORY, unless that exists. Installing it would start a server on this machine.
# Usage: unpack_nginx.sh DIRECTORY
set -euo pipefail
# shellcheck source=tests/kernels/common.sh
source "$(dirname "$0")/../kernels/common.sh"

directory=$(realpath -m "$1")
[[ ! -d $directory ]] || exit 0
need_programs apt-get dpkg-deb
work=$(mktemp -d "$directory.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

apt-get -qq -o APT::Sandbox::User="$(id -un)" download nginx nginx-common || skip "the packages of nginx"
for package in ./*.deb; do
    dpkg-deb -x "$package" files
done
mv files "$directory"
