/* What a listen() that reported success really did. */
#include "support/address.h"
#include "support/probe.h"

VERB(listen_and_look, "FAMILY")
{
    struct address address = {.size = sizeof address.ipv6};
    int listening = 0;
    int fd = step(socket(number(arguments[0]), SOCK_STREAM, 0));
    step(listen(fd, 1));
    step(getsockname(fd, &address.any, &address.size));
    step(getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening}));
    return printf("port %d, listening %d\n", ntohs(address.ipv4.sin_port), listening);
}
