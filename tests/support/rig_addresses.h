/*
 * The addresses of the network in rig.h. The remote machine holds all of 203.0.113.0/24, 198.51.100.0/24 and
 * 2001:db8::/64, which are set aside for documentation, and one private address.
 */
#ifndef TESTS_SUPPORT_RIG_ADDRESSES_H
#define TESTS_SUPPORT_RIG_ADDRESSES_H

#define RIG_NAME_SERVER "198.51.100.53"
#define RIG_PROXY_HOST "198.51.100.8"
#define RIG_PROXY "http://" RIG_PROXY_HOST ":3128"
enum { RIG_PROXY_PORT = 3128 };

#define RIG_PRIVATE "10.11.12.13"
#define RIG_PRIVATE_BY_NAT64 "64:ff9b::a0b:c0d"

/* Packets to this address cross the link, and nothing answers them. */
#define RIG_SILENT "192.0.2.99"

/* This machine, as the remote one sees it, and its end of the link. */
#define RIG_HERE "192.0.2.1"
#define RIG_HERE_IPV6 "2001:db8:1::1"
#define RIG_DEVICE "near"
enum { RIG_DEVICE_INDEX = 12 };

#endif
