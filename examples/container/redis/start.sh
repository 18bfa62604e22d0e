#!/bin/sh
# Runs Redis with the password in $REDIS_PASSWORD. Redis gets only its digest, which needs no quoting.
set -eu

digest=$(printf %s "$REDIS_PASSWORD" | sha256sum | cut -d ' ' -f 1)
unset REDIS_PASSWORD
exec redis-server - "$@" <<END
user default on #$digest ~* &* +@all
END
