/* Verbs that serve as rig_echo does, until they are ended. Each prints "process PID", and then "listening". */
#include "support/probe_hosts.h"

#include <pthread.h>

static void *echo_for_ever(void *listener)
{
    for (;;) {
        char bytes[MESSAGE_SIZE];
        struct address address = {.size = sizeof address.local};
        int client = step(accept(*(int *)listener, NULL, NULL));
        step(getsockname(client, &address.any, &address.size));
        int size = sprintf(bytes, "%s", address.any.sa_family == AF_UNIX ? "unix" : "");
        size += size == 0 ? (int)strlen(address_to_text(address, bytes)) : 0;
        bytes[size++] = '\n';
        while (size > 0 && send(client, bytes, (size_t)size, MSG_NOSIGNAL) == size)
            size = (int)read(client, bytes, sizeof bytes);
        close(client);
    }
    return NULL;
}

/* An address that starts with a slash, a dot or '@' is a UNIX socket. */
static struct address any_address(const char *word, const char *port)
{
    return strchr("/.@", *word) != NULL ? unix_address(word) : find_host(word, port != NULL ? port : "0");
}

static int bound_to(struct address address)
{
    int fd = step(socket(address.any.sa_family, SOCK_STREAM, 0));
    step(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    step(bind(fd, &address.any, address.size));
    return fd;
}

static long serve_on(int fd)
{
    struct address address = {.size = sizeof address.local};
    step(listen(fd, SOMAXCONN));
    step(getsockname(fd, &address.any, &address.size));
    printf("process %d\nport %d\nlistening\n", getpid(),
           address.any.sa_family == AF_UNIX ? 0 : ntohs(address.ipv4.sin_port));
    echo_for_ever(&fd);
    return 0;
}

VERB(serve, "ADDRESS [PORT]")
{
    return serve_on(bound_to(any_address(arguments[0], arguments[1])));
}

/* The kernel shares out the connections among all of a user's servers that ask for this on one port. */
VERB(serve_shared, "ADDRESS PORT")
{
    struct address address = find_host(arguments[0], arguments[1]);
    int fd = step(socket(address.any.sa_family, SOCK_STREAM, 0));
    step(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)));
    step(bind(fd, &address.any, address.size));
    return serve_on(fd);
}

static void leave_loopback(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "", 0);
    setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &(int){0}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, RIG_DEVICE, sizeof RIG_DEVICE);
}

/* Asks for the other device at every step. With port 0 it never binds, and listen() picks the port. */
VERB(serve_widely, "ADDRESS PORT")
{
    struct address address = find_host(arguments[0], arguments[1]);
    int fd = step(socket(address.any.sa_family, SOCK_STREAM, 0));
    leave_loopback(fd);
    if (address.ipv4.sin_port != 0)
        step(bind(fd, &address.any, address.size));
    leave_loopback(fd);
    step(listen(fd, 1));
    leave_loopback(fd);
    return serve_on(fd);
}

/* Binding to a link-local address moves a socket to that address's device. Fails unless the socket has moved. */
VERB(bind_to_link, "")
{
    int device = 0;
    struct address address = address_from_text("fe80::ff:fe00:1", 8080);
    address.ipv6.sin6_scope_id = RIG_DEVICE_INDEX;
    step(getsockopt(bound_to(address), SOL_SOCKET, SO_BINDTOIFINDEX, &device, &(socklen_t){sizeof device}));
    return device == RIG_DEVICE_INDEX ? 0 : failure(ENODEV);
}

/* As a test does: it serves in one thread, at a port that the kernel picks, and is the client in another. */
VERB(talk_to_self, "ADDRESS [CLIENT_ADDRESS]")
{
    static int fd;
    pthread_t thread;
    struct address address = any_address(arguments[0], NULL);
    fd = bound_to(address);
    step(listen(fd, 1));
    step(listen(fd, 2)); /* Servers do this to change their backlog. */
    step(getsockname(fd, &address.any, &address.size));
    if (arguments[1] != NULL)
        address = address_from_text(arguments[1], ntohs(address.ipv4.sin_port));
    step(-pthread_create(&thread, NULL, echo_for_ever, &fd));
    return exchange(connect_to(address), &(struct message){"hello", 5}, false);
}

VERB(reach_unix, "PATH")
{
    return exchange(connect_to(unix_address(arguments[0])), &(struct message){"hello", 5}, true);
}
