/* A verb on what is left of a socket pair. */
#include "support/address.h"
#include "support/probe.h"

static int aim(int fd, struct address address)
{
    (void)sendto(fd, "hello", strlen("hello"), MSG_NOSIGNAL | MSG_DONTWAIT, &address.any, address.size);
    return connect(fd, &address.any, address.size);
}

/*
 * Closes one end, and aims the other at PATH after each step that might make the kernel forget its peer. The result is
 * that of the first connect that works, or else of the last.
 */
VERB(widowed_pair, "PATH TYPE")
{
    struct address address = unix_address(arguments[0]);
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    int ends[2];
    char byte = 'x';
    step(socketpair(AF_UNIX, number(arguments[1]) | SOCK_NONBLOCK, 0, ends));
    step(close(ends[1]));
    if (aim(ends[0], address) == 0)
        return 0;
    (void)send(ends[0], &byte, 1, MSG_NOSIGNAL);
    (void)recv(ends[0], &byte, 1, 0);
    if (aim(ends[0], address) == 0)
        return 0;
    (void)connect(ends[0], &nowhere, sizeof nowhere);
    if (aim(ends[0], address) == 0)
        return 0;
    (void)shutdown(ends[0], SHUT_RDWR);
    return aim(ends[0], address);
}
