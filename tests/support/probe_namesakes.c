/* Verbs whose own server shares a name or a port with another server. */
#include "support/probe_hosts.h"

#include <pthread.h>
#include <sys/stat.h>

static int listening_at(struct address address, int type)
{
    int fd = step(socket(address.any.sa_family, type, 0));
    step(bind(fd, &address.any, address.size));
    step(listen(fd, 1));
    return fd;
}

/* Sockets of different types can have the same abstract name. It serves with one type, and sends with the other. */
VERB(send_to_namesake, "@NAME SERVER_TYPE CLIENT_TYPE")
{
    struct address address = unix_address(arguments[0]);
    listening_at(address, number(arguments[1]));
    int fd = step(socket(AF_UNIX, number(arguments[2]), 0));
    step(connect(fd, &address.any, address.size));
    return send(fd, "hello", 5, MSG_NOSIGNAL);
}

/* A name with more NULs at its end has the same checksum, so the kernel lists these sockets just before that name. */
static void *crowd_for_ever(void *name)
{
    for (;;) {
        struct address address = *(struct address *)name;
        int fds[sizeof address.local];
        size_t count = 0;
        while (++address.size <= sizeof address.local) {
            fds[count] = socket(AF_UNIX, SOCK_STREAM, 0);
            (void)!bind(fds[count++], &address.any, address.size);
        }
        usleep(100);
        while (count > 0)
            close(fds[--count]);
    }
    return NULL;
}

/* Connects a stream while other sockets come and go, so that /proc/net/unix misses some lines. */
static long send_in_a_crowd(const char *name, int rounds)
{
    static struct address address;
    pthread_t thread;
    address = unix_address(name);
    step(-pthread_create(&thread, NULL, crowd_for_ever, &address));
    int fd = step(socket(AF_UNIX, SOCK_STREAM, 0));
    while (rounds-- > 0)
        if (connect(fd, &address.any, address.size) == 0)
            return send(fd, "hello", 5, MSG_NOSIGNAL);
    return -1;
}

VERB(send_in_a_crowd, "@NAME ROUNDS")
{
    listening_at(unix_address(arguments[0]), SOCK_SEQPACKET);
    return send_in_a_crowd(arguments[0], number(arguments[1]));
}

/* Closes its server, and forges that server's line in /proc/net/unix. It sends once its input has ended. */
VERB(send_after_closing, "@NAME ROUNDS")
{
    char forged[128];
    struct stat status;
    int server = listening_at(unix_address(arguments[0]), SOCK_STREAM);
    step(fstat(server, &status));
    step(snprintf(forged, sizeof forged, "@\n0: 2 0 10000 1 1 %lu %s", (unsigned long)status.st_ino, arguments[0]));
    listening_at(unix_address(forged), SOCK_STREAM);
    close(server);
    puts("closed");
    step(read(STDIN_FILENO, &(char){0}, 1));
    return send_in_a_crowd(arguments[0], number(arguments[1]));
}

static int sharing_socket(struct address address)
{
    int fd = step(socket(address.any.sa_family, SOCK_STREAM, 0));
    step(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)));
    step(bind(fd, &address.any, address.size));
    return fd;
}

/* Prints "listening", and waits for the end of its input. */
VERB(share_port, "ADDRESS PORT")
{
    step(listen(sharing_socket(find_host(arguments[0], arguments[1])), 1));
    puts("listening");
    return read(STDIN_FILENO, &(char){0}, 1);
}

static void *toggle_for_ever(void *fd)
{
    for (int turn = 0;; turn ^= 1)
        setsockopt(*(int *)fd, SOL_SOCKET, SO_REUSEPORT, &turn, sizeof turn);
    return NULL;
}

/* Listens while another thread turns SO_REUSEPORT off and on. */
VERB(share_port_at_times, "ADDRESS PORT ROUNDS")
{
    static int fd;
    pthread_t thread;
    fd = sharing_socket(find_host(arguments[0], arguments[1]));
    step(-pthread_create(&thread, NULL, toggle_for_ever, &fd));
    for (int round = number(arguments[2]); round > 0; round--)
        if (listen(fd, 1) == 0)
            return 0;
    return -1;
}

/* Serves :: for IPv6 alone, and is then a client of ADDRESS at the same port. */
VERB(send_beside_ipv6, "ADDRESS PORT")
{
    struct address own = find_host("::", arguments[1]);
    int fd = step(socket(AF_INET6, SOCK_STREAM, 0));
    step(setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){1}, sizeof(int)));
    step(bind(fd, &own.any, own.size));
    step(listen(fd, 1));
    puts("listening");
    return send(connect_to(find_host(arguments[0], arguments[1])), "hello", 5, MSG_NOSIGNAL);
}
