#!/bin/sh
# A web server that lets in the user "api" with the password in $API_TOKEN.
set -eu

mkdir "$HOME/site"
echo "hello from uid $(id -u)" >"$HOME/site/index.html"
echo "/:api:$API_TOKEN" >"$HOME/httpd.conf"
exec httpd -f -p 8080 -h "$HOME/site" -c "$HOME/httpd.conf"
