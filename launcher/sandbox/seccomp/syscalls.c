#include "launcher/sandbox/seccomp/syscalls.h"

const char *const syscall_classes[SYSCALL_CLASSES] = {
    [SYSCALL_ALLOWED] =
        /* Files: Landlock judges these. Changes of metadata are the namespace's to stop. */
    " access cachestat=451 chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat faccessat2"
    " fadvise64 fallocate fchdir fchmod fchmodat fchmodat2=452 fchown fchownat fcntl fdatasync fgetxattr"
    " file_getattr=468 flistxattr flock fremovexattr fsetxattr fstat fstatfs fsync ftruncate futimesat getcwd getdents"
    " getdents64 getxattr getxattrat=464 ioctl lchown lgetxattr link linkat listxattr listxattrat=465 llistxattr"
    " lremovexattr lseek lsetxattr lstat memfd_create mkdir mkdirat mknod mknodat name_to_handle_at newfstatat open"
    " openat openat2 pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat"
    " readv removexattr rename renameat renameat2 rmdir sendfile setxattr splice stat statfs statx symlink symlinkat"
    " sync sync_file_range syncfs tee truncate umask unlink unlinkat utime utimensat utimes vmsplice write writev"
    /* Waiting and time. */
    " alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2"
    " epoll_wait eventfd eventfd2 futex futex_requeue=456 futex_wait=455 futex_waitv futex_wake=454 getitimer"
    " gettimeofday inotify_add_watch inotify_init inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents"
    " io_pgetevents io_setup io_submit nanosleep pause poll ppoll pselect6 select setitimer time timer_create"
    " timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times"
    /* The process's own memory. */
    " brk get_mempolicy madvise map_shadow_stack=453 mbind membarrier memfd_secret mincore mlock mlock2 mlockall mmap"
    " mprotect mremap mseal=462 msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect remap_file_pages"
    " set_mempolicy set_mempolicy_home_node"
    /* Processes. Landlock confines tracing and signals to the sandbox, so debuggers and sanitizers work inside it. */
    " arch_prctl capget capset clone execve execveat exit exit_group fork get_robust_list get_thread_area getcpu"
    " getegid geteuid getgid getgroups getpgid getpgrp getpid getppid getpriority getrandom getresgid getresuid"
    " getrlimit getrusage getsid gettid getuid ioprio_get ioprio_set kcmp kill landlock_add_rule"
    " landlock_create_ruleset landlock_restrict_self lsm_get_self_attr=459 lsm_list_modules=461 migrate_pages"
    " move_pages personality pidfd_getfd pidfd_open pidfd_send_signal prctl prlimit64 process_vm_readv"
    " process_vm_writev ptrace restart_syscall rseq rseq_slice_yield=471 rt_sigaction rt_sigpending rt_sigprocmask"
    " rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sched_get_priority_max"
    " sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval"
    " sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield seccomp set_robust_list"
    " set_thread_area set_tid_address setfsgid setfsuid setgid setgroups setpgid setpriority setregid setresgid"
    " setresuid setreuid setrlimit setsid setuid sigaltstack signalfd signalfd4 sysinfo tgkill tkill uname unshare"
    " vfork wait4 waitid"
    /* Sockets: what matters is which can be made. */
    " accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg recvmsg sendmmsg sendmsg"
    " sendto setsockopt shutdown socket socketpair ",

    [SYSCALL_DENIED] =
        /* Shared with processes outside, and reached by number or by name without any file. */
    " add_key keyctl request_key mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink"
    /* Mounts and namespaces, with which the holes could be undone. */
    " chroot fsconfig fsmount fsopen fspick mount mount_setattr move_mount open_tree pivot_root setns umount2"
    /* Views of the rest of the machine, and large parts of the kernel that a command does not need. */
    " bpf fanotify_init fanotify_mark lookup_dcookie modify_ldt open_by_handle_at perf_event_open process_madvise"
    " process_mrelease syslog userfaultfd"
    /* Administration. These need a capability as well. */
    " acct adjtimex clock_adjtime clock_settime delete_module finit_module init_module ioperm iopl kexec_file_load"
    " kexec_load quotactl quotactl_fd reboot setdomainname sethostname settimeofday swapoff swapon vhangup"
    /* Obsolete, or never implemented. */
    " _sysctl afs_syscall create_module epoll_ctl_old epoll_wait_old get_kernel_syms getpmsg nfsservctl putpmsg"
    " query_module security sysfs tuxcall uselib ustat vserver ",

    [SYSCALL_ABSENT] =
        /* A filter cannot see clone3's flags, nor what passes through io_uring. */
    " clone3 io_uring_enter io_uring_register io_uring_setup"
    /* Newer ways to do what is denied above, or can be done by an older call. */
    " fchroot=472 file_setattr=469 listmount=458 listns=470 lsm_set_self_attr=460 open_tree_attr=467"
    " removexattrat=466 setxattrat=463 statmount=457 ",

    [SYSCALL_SYSTEM_V] = " msgctl msgget msgrcv msgsnd semctl semget semop semtimedop shmat shmctl shmdt shmget ",
};
