#!/bin/sh
# Installs and loads the AppArmor profile that lets stile use user namespaces, which Ubuntu forbids by default.
# It changes nothing where AppArmor is absent or older than 4.0, since such a machine has no such restriction.
# Usage, as root: allow-namespaces [--remove]
set -eu
PATH=$PATH:/usr/sbin:/sbin

profile=$(dirname "$0")/stile.apparmor
installed=/etc/apparmor.d/stile

is_ours() {
    [ "$(head -n 1 $installed)" = "$(head -n 1 "$profile")" ]
}

# A container or a chroot gets only the file, for the next boot.
tell_kernel() {
    [ ! -d /sys/kernel/security/apparmor ] || apparmor_parser --skip-cache "$1" $installed
}

case $* in
'')
    if ! apparmor_parser --skip-cache --skip-kernel-load "$profile" >/dev/null 2>&1; then
        echo "stile needs no AppArmor profile here, as AppArmor is absent or older than 4.0"
    elif [ -e $installed ] && ! is_ours; then
        echo "$installed is not stile's own, so it stays as it is; remove it to use $profile" >&2
        exit 1
    else
        install -m 644 "$profile" $installed
        tell_kernel --replace
    fi
    ;;
--remove)
    if [ -e $installed ] && is_ours; then
        tell_kernel --remove || echo "the profile was not unloaded; it is gone after the next boot" >&2
        rm $installed
    fi
    ;;
*)
    echo "usage: $0 [--remove]" >&2
    exit 2
    ;;
esac
