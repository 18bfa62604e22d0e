/*
 * Runs the tests of another file through the broker. Include this header and then that file. Each `stile -- ...` and
 * `stile -c ...` of theirs is then typed inside a launch that has a broker, the only way by which a secret can come.
 * LEFT_OUT names the tests that are about something else than a launch, each between spaces. If BROKERED_FOR
 * is defined, it takes a test's name and says for whom that runs.
 */
#ifndef TESTS_E2E_THROUGH_BROKER_H
#define TESTS_E2E_THROUGH_BROKER_H

#include "support/harness.h"

static inline void route_through_broker(void)
{
    write_script(text("%s/route/stile", scratch.top),
                 "#!/bin/sh\ncase $1 in -- | -c) set -- --broker -- %s/stile \"$@\" ;; esac\nexec %s/stile \"$@\"\n",
                 scratch.bin, scratch.bin);
    setenv("PATH", text("%s/route:%s", scratch.top, getenv("PATH")), 1);
}

#ifndef BROKERED_FOR
#define BROKERED_FOR(name) FOR_ANYONE
#endif

#undef TEST
#define TEST(name)                                                                                    \
    static void name(void);                                                                           \
    static void brokered_##name(void)                                                                 \
    {                                                                                                 \
        route_through_broker();                                                                       \
        name();                                                                                       \
    }                                                                                                 \
    __attribute__((constructor)) static void register_##name(void)                                    \
    {                                                                                                 \
        if (strstr(LEFT_OUT, " " #name " ") == NULL)                                                  \
            test_register("through_a_broker_" #name, brokered_##name, BROKERED_FOR(#name), __LINE__); \
    }                                                                                                 \
    static void name(void)

#endif
