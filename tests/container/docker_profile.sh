#!/usr/bin/env bash
# Fetches Docker's default seccomp profile, unless FILE exists. It is the work of the Moby project, under the Apache
# License 2.0. Debian's package of it needs hundreds of others, so this takes the one file and installs nothing.
# Usage: docker_profile.sh FILE
set -euo pipefail
# shellcheck source=tests/kernels/common.sh
source "$(dirname "$0")/../kernels/common.sh"

file=$(realpath -m "$1")
[[ ! -s $file ]] || exit 0
need_programs apt-get dpkg-deb
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

apt-get -qq -o APT::Sandbox::User="$(id -un)" download golang-github-docker-docker-dev || skip "Docker's source package"
dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards '*/profiles/seccomp/default.json' >profile
mv profile "$file"
