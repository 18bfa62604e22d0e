#!/bin/sh
# Usage: stile -- ./deploy.sh staging|production VERSION
#
# The script never picks a token. stile.policy fills DEPLOY_TOKEN with the one that belongs to the first argument.
set -eu
target=$1
version=$2
: "${DEPLOY_TOKEN:?is missing; run this script through stile}"

# Every process on the machine can read a command line, so the token travels on stdin. printf is built into the shell.
printf 'Authorization: Bearer %s\n' "$DEPLOY_TOKEN" |
    curl --silent --show-error --fail-with-body --noproxy 127.0.0.1 \
        --header @- --request PUT --data-raw "$version" "$DEPLOY_URL/$target"
