#!/bin/sh
# stile works without its profile, so a failure here must not break the install.
# With DPKG_ROOT the package goes into another tree, and this machine must stay as it is.
if [ "$1" = configure ] && [ -z "${DPKG_ROOT-}" ]; then
    /usr/share/stile/allow-namespaces >/dev/null || true
fi
