#!/bin/sh
# Makes a cluster on the first start, and runs it. stile starts it in the volume, as the policy's user.
set -eu

export PGDATA="$PWD/cluster"
if [ ! -e "$PGDATA/PG_VERSION" ]; then
    initdb --username "${POSTGRES_USER:-postgres}" --pwfile "$POSTGRES_PASSWORD_FILE" --auth scram-sha-256
    echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
fi
exec postgres -h '*' "$@"
