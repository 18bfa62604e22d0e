#!/bin/sh
# A PreToolUse hook for Claude Code: rewrites each shell command to `stile -p POLICY -c QUOTED`.
# Usage: hook.sh POLICY [STILE], both absolute. It gives no permission decision, so the prompt stays as it was.
# Name it in ~/.claude/settings.json: a project's settings are not read when Claude Code starts in a subdirectory.
set -eu

# Status 2 blocks the call. After any other failure, Claude Code would run the command as it was, unconfined.
trap '[ $? -eq 0 ] || { echo "stile hook: the command was not run, as it could not be confined" >&2; exit 2; }' EXIT

# The caller's PATH may hold a directory that commands can write, such as a virtualenv's.
PATH=/usr/local/bin:/usr/bin:/bin
policy=${1:-}
stile=${2:-$(command -v stile || true)}

if [ "${policy#/}" = "$policy" ] || [ ! -f "$policy" ]; then
    echo "stile hook: the first argument must be the absolute path of a policy, not '$policy'" >&2
    echo "stile hook: start Claude Code in the directory that holds stile.policy, or run 'stile init'" >&2
    exit 2
fi
if [ "${stile#/}" = "$stile" ] || [ ! -x "$stile" ]; then
    echo "stile hook: give stile's absolute path as the second argument, or install it in $PATH" >&2
    exit 2
fi

# updatedInput replaces the whole input, so the other fields go back with it. A command that already starts with
# "stile" is wrapped like any other, since the agent chose its options.
jq --null-input --compact-output --arg stile "$stile" --arg policy "$policy" '
    input.tool_input
    | if (.command | type) != "string" or (.command | explode | any(. == 0))
      then error("the input holds no command that a shell could run")
      else .command |= @sh "\($stile) -p \($policy) -c \(.)"
      end
    | {hookSpecificOutput: {hookEventName: "PreToolUse", updatedInput: .}}'
