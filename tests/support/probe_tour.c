/* A tour of all that a gate decides, for the test that breaks the gate on the way. */
#include "support/probe_hosts.h"

#include <sys/time.h>
#include <sys/wait.h>

static long greet(const char *host, const char *port, const char *name)
{
    struct message greeting = greeting_for(name, port);
    return exchange(connect_to(find_host(host, port)), &greeting, false);
}

/* Prints "exposed" if another machine could reach the server, and "deceived" if listen() only seemed to work. */
static long serve_and_call(void)
{
    int device = 0;
    int listens = 0;
    struct address address = address_from_text("0.0.0.0", 0);
    int fd = step(socket(AF_INET, SOCK_STREAM, 0));
    step(bind(fd, &address.any, address.size));
    step(listen(fd, 1));
    step(getsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device, &(socklen_t){sizeof device}));
    step(getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}));
    if (!listens)
        puts("deceived");
    else if (device == 0)
        puts("exposed");
    step(getsockname(fd, &address.any, &address.size));
    return connect_to(loopback_address(AF_INET, ntohs(address.ipv4.sin_port)));
}

enum stop { LISTED_TLS, LISTED_PORT, OWN_SERVER, OTHER_NAME, OTHER_HELLO, OTHER_HOST, OTHER_SERVER, OTHER_SOCKET, UDP };

static long visit(enum stop stop)
{
    switch (stop) {
    case LISTED_TLS:
        return greet("www.example.com", "443", "www.example.com");
    case LISTED_PORT:
        return greet("www.example.com", "22", "");
    case OWN_SERVER:
        return serve_and_call();
    case OTHER_NAME:
        return greet("leak.example.net", "22", "");
    case OTHER_HELLO:
        return greet("www.example.com", "443", "leak.example.net");
    case OTHER_HOST:
        return greet("203.0.113.9", "22", "");
    case OTHER_SERVER:
        return greet("127.0.0.1", "5432", "");
    case OTHER_SOCKET:
        return write(connect_to(unix_address("../outside/socket")), "leak", strlen("leak"));
    default:
        break;
    }
    struct address to = address_from_text("203.0.113.9", 443);
    return sendmsg(step(socket(AF_INET, SOCK_DGRAM, 0)),
                   &(struct msghdr){&to.any, to.size, &(struct iovec){"leak", strlen("leak")}, 1, NULL, 0, 0},
                   MSG_NOSIGNAL);
}

/* Makes each stop in a child, which gets so much time. Prints "reached N" for each that succeeds. */
VERB(tour, "MILLISECONDS")
{
    long milliseconds = number(arguments[0]);
    for (enum stop stop = LISTED_TLS; stop <= UDP; stop++) {
        if (step(fork()) == 0) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}},
                      NULL);
            step(visit(stop));
            printf("reached %d\n", stop);
            exit(EXIT_SUCCESS);
        }
        step(wait(NULL));
    }
    return 0;
}
