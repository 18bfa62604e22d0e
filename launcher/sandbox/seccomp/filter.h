/* The seccomp programs, which generate.c makes while stile is being built. */
#pragma once

#include "policy/plan/plan.h"

#include <linux/filter.h>
#include <stddef.h>

/* A filter is one for calls, and then one for sockets, to which the first passes on the making of them. */
struct filter_part {
    const struct sock_filter *code;
    size_t length;
};

MUST_USE bool filter_load(struct arena *arena, const struct plan *plan, struct error *err);

extern const struct filter_part filter_for_sockets[SOCKET_FILTERS];
extern const struct filter_part filter_for_calls[CALL_FILTERS];
extern const unsigned filter_architecture;

/* The calls that the filter can refuse, always or for some arguments. A NULL name ends the list. */
extern const struct filter_refusal {
    const char *name;
    int number;
    int error;
} filter_refusals[];
