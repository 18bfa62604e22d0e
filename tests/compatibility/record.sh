#!/bin/sh
# Has a released stile write the fixtures in FOLDER: the pins in project/stile.policy, and all of written/. A release's
# fixtures are recorded once, by that release, and never again; e2e/compatibility_test.c holds later code to them.
# It works in /srv, in a mount namespace of its own, so that no fixture names a path of one machine.
# Usage, as root: record.sh BINARY FOLDER
set -eu
here=$(dirname "$(realpath "$0")")

# shellcheck disable=SC2016 # The inner shell expands these.
unshare --mount sh -euc '
    mount -t tmpfs -o mode=755 tmpfs /srv
    mkdir -m 700 /srv/bin /srv/runtime /srv/written
    cp "$1" /srv/bin/stile
    cp -R "$2/project" "$2/home" /srv
    cd /srv/project
    env -i PATH=/srv/bin:/usr/bin:/bin HOME=/srv/home XDG_RUNTIME_DIR=/srv/runtime LANG=C "$3" /srv/written
    cp -R /srv/home/.local/state/stile/trust /srv/home/audit.jsonl /srv/written
    cp stile.policy "$2/project"
    cp -R /srv/written "$2"
    chmod -R a+rX "$2/written"
' sh "$(realpath "$1")" "$(realpath "$2")" "$here/scenario.sh"
