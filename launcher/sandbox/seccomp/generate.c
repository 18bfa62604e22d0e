/* Prints the C source of the seccomp programs. It runs during the build, which saves each launch the making of them. */
#include "launcher/sandbox/seccomp/dispatch.h"
#include "launcher/sandbox/seccomp/filter.h"
#include "policy/base/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "The system calls have been reviewed for x86-64 and aarch64 only."
#endif

/* The kernel reads only 32 bits of an int, so a plain comparison of 64 could be passed by setting a high bit. */
#define BITS(argument, mask, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)
#define INT_IS(argument, value) BITS(argument, 0xffffffff, value)
#define IS_NOT(argument, value) SCMP_CMP(argument, SCMP_CMP_NE, value)
#define RULE(filter, action, name, ...) \
    add_rule(filter, action, name, (struct scmp_arg_cmp[]){__VA_ARGS__}, COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})))

enum { SOCKET_TYPE_MASK = 0xf, IOPRIO_WHO_PROCESS = 1 };

static struct call {
    char name[32];
    enum syscall_class class;
    int error; /* Not 0 for a call that can be refused. */
} calls[SYSCALL_NEWEST + 1];

static enum route routes[SYSCALL_NEWEST + 1];

static int error_of(enum syscall_class class)
{
    return class == SYSCALL_ALLOWED ? 0 : class == SYSCALL_DENIED ? EPERM : ENOSYS;
}

static void classify(void)
{
    for (size_t number = 0; number < COUNT(calls); number++)
        calls[number].class = SYSCALL_ABSENT;
    for (enum syscall_class class = 0; class < SYSCALL_CLASSES; class += 1) {
        for (const char *at = syscall_classes[class] + 1; *at; at += strcspn(at, " ") + 1) {
            struct call call = {.class = class, .error = error_of(class)};
            size_t length = strcspn(at, " =");
            memcpy(call.name, at, length);
            long number =
                at[length] == '=' ? strtol(at + length + 1, NULL, 10) : seccomp_syscall_resolve_name(call.name);
            require(number != __NR_SCMP_ERROR && number <= SYSCALL_NEWEST, call.name);
            if (number >= 0) { /* A negative one is a call that this architecture lacks. */
                require(!*calls[number].name, call.name);
                calls[number] = call;
            }
        }
    }
}

static scmp_filter_ctx start_filter(uint32_t otherwise)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    require(filter && seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) == 0, "seccomp_init");
    return filter;
}

static void add_rule(scmp_filter_ctx filter, uint32_t action, const char *name, const struct scmp_arg_cmp *tests,
                     size_t count)
{
    int number = seccomp_syscall_resolve_name(name);
    require(number != __NR_SCMP_ERROR, name);
    if (number < 0)
        return;
    require(calls[number].class == SYSCALL_ALLOWED
                && seccomp_rule_add_array(filter, action, number, (unsigned)count, tests) == 0,
            name);
    if (action == SCMP_ACT_ERRNO(EPERM))
        calls[number].error = EPERM;
    routes[number] = ROUTE_ARGUMENTS;
}

static void export(scmp_filter_ctx filter, struct code *code)
{
    int file = memfd_create("filter", 0);
    size_t room = (CODE_MAX - code->length) * sizeof *code->items;
    require(file >= 0 && seccomp_export_bpf(filter, file) == 0, "seccomp_export_bpf");
    ssize_t size = pread(file, code->items + code->length, room, 0);
    require(size > 0 && (size_t)size < room && close(file) == 0, "the program's size");
    code->length += (size_t)size / sizeof *code->items;
    seccomp_release(filter);
}

static void allow_inet(scmp_filter_ctx filter, unsigned type, unsigned protocol)
{
    RULE(filter, SCMP_ACT_ALLOW, "socket", INT_IS(0, AF_INET), BITS(1, SOCKET_TYPE_MASK, type), INT_IS(2, protocol));
    RULE(filter, SCMP_ACT_ALLOW, "socket", INT_IS(0, AF_INET6), BITS(1, SOCKET_TYPE_MASK, type), INT_IS(2, protocol));
}

/* An allowlist of families, types and protocols: Landlock's port rules miss MPTCP, SCTP and the rest. */
static void build_sockets(unsigned allowed, struct code *code)
{
    scmp_filter_ctx filter = start_filter(SCMP_ACT_ERRNO(EACCES));
    if (allowed & SOCKETS_UNIX) {
        RULE(filter, SCMP_ACT_ALLOW, "socket", INT_IS(0, AF_UNIX));
        RULE(filter, SCMP_ACT_ALLOW, "socketpair", INT_IS(0, AF_UNIX));
    } else {
        RULE(filter, SCMP_ACT_ALLOW, "socketpair", INT_IS(0, AF_UNIX), BITS(1, SOCKET_TYPE_MASK, SOCK_STREAM));
        RULE(filter, SCMP_ACT_ALLOW, "socketpair", INT_IS(0, AF_UNIX), BITS(1, SOCKET_TYPE_MASK, SOCK_SEQPACKET));
    }
    for (unsigned named = 0; named <= 1; named++) {
        if (allowed & SOCKETS_TCP)
            allow_inet(filter, SOCK_STREAM, named * IPPROTO_TCP);
        if (allowed & SOCKETS_UDP)
            allow_inet(filter, SOCK_DGRAM, named * IPPROTO_UDP);
        if (allowed & SOCKETS_PING)
            allow_inet(filter, SOCK_DGRAM, named ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
    }
    if (allowed & SOCKETS_ROUTE) /* For getifaddrs. */
        RULE(filter, SCMP_ACT_ALLOW, "socket", INT_IS(0, AF_NETLINK), INT_IS(2, NETLINK_ROUTE));
    export(filter, code);
}

static void deny_by_argument(scmp_filter_ctx filter)
{
    static const unsigned requests[] = {TIOCSTI, TIOCLINUX, TIOCSETD};
    static const char *const scheduling[] = {"sched_setaffinity", "sched_setattr", "sched_setparam",
                                             "sched_setscheduler"};
    const uint32_t deny = SCMP_ACT_ERRNO(EPERM);
    /* Every other kind of namespace needs a capability, which only this kind could give. */
    RULE(filter, deny, "clone", BITS(0, CLONE_NEWUSER, CLONE_NEWUSER));
    RULE(filter, deny, "unshare", BITS(0, CLONE_NEWUSER, CLONE_NEWUSER));
    for (size_t i = 0; i < COUNT(requests); i++)
        RULE(filter, deny, "ioctl", INT_IS(1, requests[i]));

    /* Landlock lets these act on any process of the same user. A filter can only tell 0, the caller, from the rest. */
    RULE(filter, deny, "prlimit64", IS_NOT(0, 0), IS_NOT(2, 0));
    for (size_t i = 0; i < COUNT(scheduling); i++)
        RULE(filter, deny, scheduling[i], IS_NOT(0, 0));
    RULE(filter, deny, "setpriority", IS_NOT(0, PRIO_PROCESS));
    RULE(filter, deny, "setpriority", IS_NOT(1, 0));
    RULE(filter, deny, "ioprio_set", IS_NOT(0, IOPRIO_WHO_PROCESS));
    RULE(filter, deny, "ioprio_set", IS_NOT(1, 0));

    /* TCP fast open connects without connect(), which some kernels' Landlock misses. */
    RULE(filter, deny, "sendto", BITS(3, MSG_FASTOPEN, MSG_FASTOPEN));
    RULE(filter, deny, "sendmsg", BITS(2, MSG_FASTOPEN, MSG_FASTOPEN));
    RULE(filter, deny, "sendmmsg", BITS(3, MSG_FASTOPEN, MSG_FASTOPEN));
}

static void build_calls(unsigned choices, struct code *code)
{
    scmp_filter_ctx filter = start_filter(SCMP_ACT_ALLOW);
    struct code arguments = {0};
    for (size_t number = 0; number < COUNT(routes); number++)
        routes[number] = calls[number].class == SYSCALL_ABSENT   ? ROUTE_ABSENT
                         : calls[number].class == SYSCALL_DENIED ? ROUTE_DENY
                                                                 : ROUTE_ALLOW;
    routes[SCMP_SYS(socket)] = routes[SCMP_SYS(socketpair)] = ROUTE_SOCKETS;
    deny_by_argument(filter);
    if (choices & CALLS_GUARD_TRUNCATION) {
        /* O_TRUNC needs no write right where the file is not opened for writing, and openat2 hides its flags. */
        for (unsigned mode = O_RDONLY; mode <= O_ACCMODE; mode += O_ACCMODE) {
            RULE(filter, SCMP_ACT_ERRNO(EACCES), "open", BITS(1, O_ACCMODE | O_TRUNC, mode | O_TRUNC));
            RULE(filter, SCMP_ACT_ERRNO(EACCES), "openat", BITS(2, O_ACCMODE | O_TRUNC, mode | O_TRUNC));
        }
        add_rule(filter, SCMP_ACT_ERRNO(EACCES), "truncate", NULL, 0);
        add_rule(filter, SCMP_ACT_ERRNO(ENOSYS), "openat2", NULL, 0);
    }
    if (choices & CALLS_INERT_INET) {
        add_rule(filter, SCMP_ACT_ERRNO(0), "listen", NULL, 0);
        RULE(filter, SCMP_ACT_ERRNO(0), "setsockopt", INT_IS(1, IPPROTO_IP));
        RULE(filter, SCMP_ACT_ERRNO(0), "setsockopt", INT_IS(1, IPPROTO_IPV6));
    }
    export(filter, &arguments);
    dispatch_build(routes, seccomp_arch_native(), &arguments, code);
}

static void print_parts(const char *name, unsigned count, void (*build)(unsigned, struct code *))
{
    for (unsigned variant = 0; variant < count; variant++) {
        struct code code = {0};
        build(variant, &code);
        (void)printf("static const struct sock_filter %s_%u[] = {\n", name, variant);
        for (size_t i = 0; i < code.length; i++)
            (void)printf("    {%#x, %u, %u, %#x},\n", code.items[i].code, code.items[i].jt, code.items[i].jf,
                         code.items[i].k);
        (void)printf("};\n");
    }
    (void)printf("const struct filter_part filter_for_%s[] = {\n", name);
    for (unsigned variant = 0; variant < count; variant++)
        (void)printf("    {%s_%u, sizeof %s_%u / sizeof(struct sock_filter)},\n", name, variant, name, variant);
    (void)printf("};\n");
}

int main(int argc, char **argv)
{
    /* The build machine's kernel has no say in what the filter may use. */
    require(argc == 2 && seccomp_api_set(1) == 0, "usage: filters OUTPUT");
    require(freopen(argv[1], "w", stdout) != NULL, argv[1]);
    classify();
    (void)printf("#include \"launcher/sandbox/seccomp/filter.h\"\n");
    print_parts("sockets", SOCKET_FILTERS, build_sockets);
    print_parts("calls", CALL_FILTERS, build_calls);
    (void)printf("const unsigned filter_architecture = %#x;\n", seccomp_arch_native());
    (void)printf("const struct filter_refusal filter_refusals[] = {\n");
    for (int number = 0; number <= SYSCALL_NEWEST; number++)
        if (calls[number].error)
            (void)printf("    {\"%s\", %d, %d},\n", calls[number].name, number, calls[number].error);
    (void)printf("    {NULL, 0, 0},\n};\n");
    return fclose(stdout) != 0;
}
