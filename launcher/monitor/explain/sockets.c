/* The denials that concern ports and sockets. */
#include "launcher/monitor/explain/denials.h"
#include "launcher/system/processes.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define ANY_SOCKET "only 'socket = any' allows that, which would expose credentials behind agents' sockets"
#define NAME_LOOKUP "look up a name: any 'connect' line allows that, and then the port shows"

union address {
    struct sockaddr_in inet; /* IPv6 has its port in the same place. */
    struct sockaddr_un local;
    char bytes[sizeof(struct sockaddr_un) + 1];
};

/* A copy of the socket that is the call's first argument. */
static int borrow_socket(struct arena *scratch, const struct call *call)
{
    CLOSING int process = (int)syscall(SYS_pidfd_open, processes_status_number(scratch, call->pid, "Tgid"), 0);
    return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, (int)call->arguments[0], 0);
}

static int socket_option(int handle, int name)
{
    int value = 0;
    return getsockopt(handle, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) == 0 ? value : -1;
}

/* The filter makes listen do nothing, but a UNIX socket may listen. So the tracer does that, on its own copy of it. */
void denials_before(struct denials *denials, const struct call *call)
{
    if (call->foreign || call->number != SYS_listen || !(denials->plan->call_filter & CALLS_INERT_INET))
        return;
    struct arena scratch = {.exhausted = denials->arena->exhausted};
    CLOSING int handle = borrow_socket(&scratch, call);
    if (handle < 0)
        denials_remark(denials, NULL, "listen: this machine does not let --explain see the socket, so nothing listens");
    else if (socket_option(handle, SO_DOMAIN) == AF_UNIX)
        (void)listen(handle, (int)call->arguments[1]);
    else
        denials_remark(denials, "listen = 0", "listen on a port that the kernel picks");
    arena_release(&scratch);
}

static void decode_creation(struct denials *denials, struct arena *scratch, const struct call *call)
{
    const struct plan *plan = denials->plan;
    int family = (int)call->arguments[0];
    int type = (int)call->arguments[1] & 0xf;
    int protocol = (int)call->arguments[2];
    bool inet = family == AF_INET || family == AF_INET6;
    if (family == AF_UNIX)
        denials_remark(denials, NULL,
                       "make a UNIX socket, which glibc tries at each look-up of a user or host and does not need; on "
                       "this kernel " ANY_SOCKET);
    else if (family == AF_NETLINK && !protocol)
        denials_remark(denials, NULL, "list the network interfaces: any network grant allows that");
    else if (inet && type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP) && plan->abi >= ABI_TCP
             && !plan->network.port_count)
        denials_remark(denials, "connect = 53", "make a UDP socket, most likely to " NAME_LOOKUP);
    else if (inet && (type == SOCK_STREAM ? !protocol || protocol == IPPROTO_TCP : type == SOCK_DGRAM))
        denials_remark(denials, plan->network.port_count ? NULL : "network = on",
                       "make a network socket of a kind that only 'network = on' allows here");
    else
        denials_remark(denials, NULL,
                       arena_format(scratch,
                                    "make a socket of family %d, type %d and protocol %d: no "
                                    "line allows it",
                                    family, type, protocol));
}

static void decode_port(struct denials *denials, struct arena *scratch, const struct call *call, unsigned port)
{
    CLOSING int handle = borrow_socket(scratch, call);
    bool binds = call->number == SYS_bind;
    bool sends = !binds && call->number != SYS_connect;
    if (sends || socket_option(handle, SO_TYPE) == SOCK_DGRAM) {
        /* getaddrinfo connects a UDP socket only to sort addresses, so that alone is no reason for a line. */
        if (port == 53 && !binds)
            denials_remark(denials, "connect = 53", NAME_LOOKUP);
        else
            denials_remark(denials, sends ? "network = on" : NULL,
                           arena_format(scratch, "%s UDP port %u: only 'network = on' allows that",
                                        binds   ? "bind"
                                        : sends ? "send to"
                                                : "connect to",
                                        port));
    } else if (!network_judge_port(&denials->plan->network, binds ? RIGHT_BIND_TCP : RIGHT_CONNECT_TCP, port).allowed
               && (binds || port)) {
        denials_remark(denials, arena_format(scratch, "%s = %u", binds ? "listen" : "connect", port),
                       arena_format(scratch, "%s TCP port %u", binds ? "bind" : "connect to", port));
    }
}

static bool read_address(const struct call *call, union address *address)
{
    long number = call->number;
    struct msghdr message = {0};
    if (number == SYS_sendmsg || number == SYS_sendmmsg)
        call_read(call, call->arguments[1], &message, sizeof message);
    bool direct = number == SYS_connect || number == SYS_bind;
    uint64_t at = direct ? call->arguments[1] : number == SYS_sendto ? call->arguments[4] : (uintptr_t)message.msg_name;
    size_t size = (uint32_t)(direct                 ? call->arguments[2]
                             : number == SYS_sendto ? call->arguments[5]
                                                    : message.msg_namelen);
    return at && call_read(call, at, address, size < sizeof address->local ? size : sizeof address->local);
}

void denials_decode_socket(struct denials *denials, struct arena *scratch, const struct call *call, int error)
{
    long number = call->number;
    union address address = {0};
    if (error == EACCES && (number == SYS_socket || number == SYS_socketpair))
        decode_creation(denials, scratch, call);
    if (!read_address(call, &address))
        return;
    int family = address.local.sun_family;
    const char *path = address.bytes + offsetof(struct sockaddr_un, sun_path);
    const struct resolved_path *file = family == AF_UNIX && *path ? call_resolve(scratch, call, AT_FDCWD, path) : NULL;
    if (file)
        denials_add_path(denials, scratch, file, number == SYS_bind ? ACCESS_WRITE : ACCESS_SOCKET, number == SYS_bind,
                         number == SYS_bind ? "create" : "connect to");
    else if (family == AF_UNIX && !*path && error == EPERM)
        denials_remark(denials, NULL,
                       arena_format(scratch, "connect to the abstract socket @%s: " ANY_SOCKET, path + 1));
    else if ((family == AF_INET || family == AF_INET6) && error == EACCES && denials->plan->network.mode == NETWORK_OFF)
        decode_port(denials, scratch, call, ntohs(address.inet.sin_port));
}
