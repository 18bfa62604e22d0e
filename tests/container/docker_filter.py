"""Compiles a Docker seccomp profile for a container with no capabilities. Usage: docker_filter.py <PROFILE >FILTER"""
import errno
import json
import platform
import sys

import seccomp

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]


def applies(rule):
    includes, excludes = rule.get("includes", {}), rule.get("excludes", {})
    return (not includes.get("caps") and ARCHITECTURE in includes.get("arches", [ARCHITECTURE])
            and ARCHITECTURE not in excludes.get("arches", []))


def comparison(argument):
    operator = getattr(seccomp, argument["op"].removeprefix("SCMP_CMP_"))
    return seccomp.Arg(argument["index"], operator, argument["value"], argument.get("valueTwo", 0))


compiled = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
for rule in filter(applies, json.load(sys.stdin)["syscalls"]):
    action = seccomp.ALLOW if rule["action"] == "SCMP_ACT_ALLOW" else seccomp.ERRNO(rule["errnoRet"])
    for name in rule["names"]:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            compiled.add_rule(action, name, *map(comparison, rule.get("args") or []))
compiled.export_bpf(sys.stdout)
