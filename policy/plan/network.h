/* The part of a plan that decides ports and sockets: Landlock where the ABI allows, else the filter, else a refusal. */
#pragma once

#include "policy/plan/facts.h"
#include "policy/plan/rights.h"

struct port_rule {
    const struct entry *entry;
    uint64_t rights;
    uint64_t port;
};

struct network_plan {
    enum network mode;
    const struct entry *entry; /* The line that chose the mode, or NULL. */
    const struct entry *any_socket;
    struct port_rule *ports;
    size_t port_count;
    bool looks_up_names; /* A `connect` line has opened port 53. */
    unsigned socket_filter;
};

/* Also takes out of `handled` the rights that Landlock is to leave open. */
MUST_USE bool network_decide(struct arena *arena, const struct resolved_policy *resolved, const struct facts *facts,
                             struct rights *handled, struct network_plan *network, struct error *err);
struct verdict network_judge_port(const struct network_plan *network, enum network_right right, uint64_t port);

static inline bool network_is_reached(const struct network_plan *network)
{
    return network->mode == NETWORK_ON || network->port_count;
}
