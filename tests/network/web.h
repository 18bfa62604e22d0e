/* Shared by the tests of real clients. */
#ifndef TESTS_NETWORK_WEB_H
#define TESTS_NETWORK_WEB_H

#include "e2e/gate.h"

/* www.example.com and other.example.net share one address, at which HTTPS serves $OUTSIDE. */
static inline void start_web(void)
{
    rig_start();
    rig_name("www.example.com", "203.0.113.7");
    rig_name("other.example.net", "203.0.113.7");
    rig_certificate("www.example.com other.example.net");
    rig_https("203.0.113.7", scratch.outside);
}

/* ssh, PostgreSQL and the JVM want the user to have an account. Its name is "tester". */
static inline void add_account(void)
{
    rig_replace_file("/etc/passwd", "tester:x:%u:%u::%s:/bin/sh\n%s", geteuid(), getegid(), scratch.home,
                     read_file("/etc/passwd"));
}

#endif
