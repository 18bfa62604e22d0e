#!/bin/sh
# For an agent that runs the first bash on PATH. Its directory must come first there, and is taken off again so that
# stile finds the real bash.
PATH=${PATH#*:} exec /usr/local/bin/stile-bash "$@"
