#!/bin/sh
if [ "$1" = remove ] && [ -z "${DPKG_ROOT-}" ]; then
    /usr/share/stile/allow-namespaces --remove || true
fi
