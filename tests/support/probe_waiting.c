/* Verbs for what takes time: signals that arrive, and waits that are too long to sit through. */
#include "support/probe.h"

#include <elf.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>

/* Prints "ready", and then the number of each signal that it gets, until there is input or the input ends. */
VERB(report_signals, "")
{
    sigset_t all;
    sigfillset(&all);
    step(sigprocmask(SIG_BLOCK, &all, NULL));
    struct pollfd watched[] = {{step(signalfd(-1, &all, 0)), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    puts("ready");
    while (step(poll(watched, 2, -1)) && watched[0].revents != 0) {
        struct signalfd_siginfo info;
        step(read(watched[0].fd, &info, sizeof info));
        printf("signal %u\n", info.ssi_signo);
    }
    return 0;
}

static long peek(pid_t child, unsigned long address)
{
    errno = 0;
    long word = ptrace(PTRACE_PEEKDATA, child, address, NULL);
    step(errno == 0 ? 0 : -1);
    return word;
}

static struct __ptrace_syscall_info call_of(pid_t child)
{
    struct __ptrace_syscall_info call = {0};
    step(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call));
    return call;
}

/* Without the vDSO, reading the clock is a system call. Its entry follows argc, argv and the environment. */
static void hide_vdso(pid_t child)
{
    unsigned long at = call_of(child).stack_pointer;
    for (int lists = 0; lists < 2; at += sizeof(long))
        lists += peek(child, at) == 0;
    for (; peek(child, at) != AT_NULL; at += 2 * sizeof(long)) {
        if (peek(child, at) == AT_SYSINFO_EHDR)
            step(ptrace(PTRACE_POKEDATA, child, at, (long)AT_IGNORE));
    }
}

/* Runs a program whose monotonic clock jumps by SECONDS between readings. Prints the sum, and the program's status. */
VERB(fast_clock, "SECONDS PROGRAM [ARGUMENT]...")
{
    int child = step(fork());
    if (child == 0) {
        step(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
        step(execvp(arguments[1], arguments + 1));
    }
    int status = 0;
    step(waitpid(child, &status, 0));
    step(ptrace(PTRACE_SETOPTIONS, child, NULL, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL)));
    hide_vdso(child);
    long skipped = 0;
    unsigned long reading = 0;
    while (ptrace(PTRACE_SYSCALL, child, NULL, NULL) == 0 && waitpid(child, &status, 0) > 0 && WIFSTOPPED(status)) {
        struct __ptrace_syscall_info call = call_of(child);
        if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
            bool is_clock = call.entry.nr == SYS_clock_gettime && call.entry.args[0] == CLOCK_MONOTONIC;
            reading = is_clock ? call.entry.args[1] : 0;
        } else if (call.op == PTRACE_SYSCALL_INFO_EXIT && reading != 0) {
            skipped += number(arguments[0]);
            step(ptrace(PTRACE_POKEDATA, child, reading, peek(child, reading) + skipped));
        }
    }
    return printf("skipped %ld s\nstatus %d\n", skipped, WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}
