/* Socket addresses to and from text, for the rig and the probe. */
#ifndef TESTS_SUPPORT_ADDRESS_TEXT_H
#define TESTS_SUPPORT_ADDRESS_TEXT_H

#include "support/address.h"

#include <arpa/inet.h>
#include <stdio.h>

enum { ADDRESS_TEXT_SIZE = 64 };

/* The size is 0 if the text is not an IPv4 or IPv6 address. */
static inline struct address address_from_text(const char *host, int port)
{
    struct address ipv4 = loopback_address(AF_INET, port);
    struct address ipv6 = loopback_address(AF_INET6, port);
    if (inet_pton(AF_INET, host, &ipv4.ipv4.sin_addr) == 1)
        return ipv4;
    return inet_pton(AF_INET6, host, &ipv6.ipv6.sin6_addr) == 1 ? ipv6 : (struct address){0};
}

/* "203.0.113.7:22" or "[2001:db8::7]:22". An IPv4-mapped address is shown as IPv4. */
static inline const char *address_to_text(struct address address, char out[ADDRESS_TEXT_SIZE])
{
    char host[INET6_ADDRSTRLEN] = "";
    const struct in6_addr *ipv6 = &address.ipv6.sin6_addr;
    if (address.any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address.ipv4.sin_addr, host, sizeof host);
    else if (IN6_IS_ADDR_V4MAPPED(ipv6))
        inet_ntop(AF_INET, &ipv6->s6_addr32[3], host, sizeof host);
    else
        inet_ntop(AF_INET6, ipv6, host, sizeof host);
    snprintf(out, ADDRESS_TEXT_SIZE, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, ntohs(address.ipv4.sin_port));
    return out;
}

#endif
