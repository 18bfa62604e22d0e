"""Prints each field of a release's JSON that today's JSON lacks, or has with another type or value.

Usage: compare.py RELEASED TODAY TOP

Each file holds one object to a line. TOP is the directory that now stands for /srv. Today's objects may have more fields.
"""
import json
import re
import sys

# These depend on the machine or the moment, or are sentences for people, so only their type is fixed.
TYPE_ONLY = r"error|reason|uid|pid|landlock_abi|promises\..*|warnings"


def comparable(field, value):
    """Leaves out the parts of a value that depend on the machine or the moment."""
    if field == "time":
        return re.sub(r"\d", "0", value)
    if field == "plan.grants":
        kept = (dict(grant, source=re.sub(r"^(<system>):\d+", r"\1", grant["source"])) for grant in value)
        kept = (grant for grant in kept if grant["source"].startswith("stile.policy:") or grant["path"] == "/usr")
        return sorted(kept, key=lambda grant: grant["path"])
    if field == "plan.ports":
        return sorted((port for port in value if port["protocol"] == "tcp"), key=lambda port: port["port"])
    return value


def differences(field, released, today, trusted):
    if type(released) is not type(today):
        yield f"{field} was {released!r}, and is {today!r}"
        return
    # The rest come from the contents of files, which a policy that is not trusted has no right to have read.
    if re.fullmatch(TYPE_ONLY, field) or (not trusted and field in ("programs[].pin", "plan.variables")):
        return
    released, today = comparable(field, released), comparable(field, today)
    if isinstance(released, dict):
        for name, value in released.items():
            inner = f"{field}.{name}".lstrip(".")
            yield from differences(inner, value, today[name], trusted) if name in today else [f"{inner} is gone"]
    elif field == "plan.variables":
        yield from (f"{field} lacks {name}" for name in released if name not in today)
    elif isinstance(released, list) and len(released) == len(today):
        for pair in zip(released, today):
            yield from differences(field + "[]", *pair, trusted)
    elif released != today:
        yield f"{field} was {released!r}, and is {today!r}"


def read(path, top):
    with open(path, encoding="utf-8") as file:
        return [json.loads(line.replace('"/srv/', f'"{top}/')) for line in file]


released_path, today_path, top = sys.argv[1:]
released_lines, today_lines = read(released_path, top), read(today_path, top)
if len(released_lines) != len(today_lines):
    print(f"{today_path}: there were {len(released_lines)} lines, and are {len(today_lines)}")
for old, new in zip(released_lines, today_lines):
    is_trusted = not isinstance(old["policy"], dict) or old["policy"]["trust"] == "trusted"
    for difference in differences("", old, new, is_trusted):
        print(f"{today_path}: {difference}")
