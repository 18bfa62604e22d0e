/* The review of the kernel's system calls. A call that is in no list gets ENOSYS, as does every newer number.
 * That includes uretprobe and uprobe, which only the kernel's own trampolines make. */
#pragma once

enum { SYSCALL_NEWEST = 472 };

enum syscall_class {
    SYSCALL_ALLOWED,
    SYSCALL_DENIED,   /* EPERM */
    SYSCALL_ABSENT,   /* ENOSYS, so that programs fall back on an older way. */
    SYSCALL_SYSTEM_V, /* EPERM, unless the plan has CALLS_SYSTEM_V. */
    SYSCALL_CLASSES,
};

/* Names with a blank before and after each. From 451 on, which libseccomp may not know, they are NAME=NUMBER. */
extern const char *const syscall_classes[SYSCALL_CLASSES];
