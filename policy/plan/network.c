/* The part of a plan that decides ports and sockets: Landlock where the ABI allows, else the filter, else a refusal. */
#include "policy/plan/plan.h"

enum { DNS_PORT = 53 };

static void add_port(struct arena *arena, struct plan *plan, const struct entry *entry, uint64_t rights, uint64_t port)
{
    if (rights & plan->handled.network)
        *PUSH(arena, plan->ports, plan->port_count) = (struct port_rule){entry, rights & plan->handled.network, port};
}

static bool add_port_line(struct arena *arena, struct plan *plan, const struct entry *entry, struct error *err)
{
    if (plan->network == NETWORK_LOCAL && entry->key == KEY_CONNECT)
        return FAIL_AT(err, entry,
                       "'connect' cannot reach out of 'network = local' (%s); write 'network = off' "
                       "beside it",
                       origin_text(arena, &plan->network_entry->origin));
    if (plan->network != NETWORK_OFF)
        return true;
    if (plan->abi < ABI_TCP)
        return FAIL_AT(err, entry,
                       "'%s' needs Landlock ABI 4 (Linux 6.7), and this kernel has ABI %d; the nearest "
                       "line that it can enforce is 'network = on'",
                       key_row(entry->key)->name, plan->abi);
    add_port(arena, plan, entry, entry->key == KEY_CONNECT ? RIGHT_CONNECT_TCP : RIGHT_BIND_TCP, entry->number);
    plan->socket_filter |= SOCKETS_TCP | SOCKETS_ROUTE;
    if (entry->key != KEY_CONNECT || plan->looks_up_names)
        return true;
    plan->looks_up_names = true;
    if (entry->number != DNS_PORT)
        add_port(arena, plan, entry, RIGHT_CONNECT_TCP, DNS_PORT);
    if (plan->abi >= ABI_UDP) {
        plan->socket_filter |= SOCKETS_UDP;
        add_port(arena, plan, entry, RIGHT_SEND_UDP, DNS_PORT);
        add_port(arena, plan, entry, RIGHT_BIND_UDP, 0); /* The first send binds a port that the kernel picks. */
    }
    return true;
}

static bool add_section(struct arena *arena, struct plan *plan, const struct section *section, struct error *err)
{
    FOR_EACH (entry, section->first[KEY_CONNECT])
        if (!add_port_line(arena, plan, entry, err))
            return false;
    FOR_EACH (entry, section->first[KEY_LISTEN])
        if (!add_port_line(arena, plan, entry, err))
            return false;
    FOR_EACH (entry, section->first[KEY_SOCKET])
        if (entry->number == SOCKET_ANY)
            plan->any_socket = entry;
    return true;
}

static bool decide_unix_sockets(struct plan *plan, struct error *err)
{
    if (plan->any_socket) {
        plan->handled.files &= ~(uint64_t)RIGHT_RESOLVE_UNIX;
        plan->handled.scopes &= ~(uint64_t)SCOPE_ABSTRACT_UNIX;
    }
    if (plan->any_socket || plan->abi >= ABI_UNIX) {
        plan->socket_filter |= SOCKETS_UNIX;
        return true;
    }
    for (size_t i = 0; i < plan->rule_count; i++)
        if (plan->rules[i].access & ACCESS_SOCKET)
            return FAIL_AT(err, plan->rules[i].entry,
                           "a socket's path needs Landlock ABI 9 (Linux 7.1), and this "
                           "kernel has ABI %d; the nearest line that it can enforce is 'socket = any'",
                           plan->abi);
    return true;
}

bool plan_decide_network(struct arena *arena, struct plan *plan, struct error *err)
{
    const struct section *top = &plan->site->policy->top;
    const struct section *program = plan->program;
    plan->network_entry = (program && program->first[KEY_NETWORK] ? program : top)->first[KEY_NETWORK];
    plan->network = plan->network_entry ? (enum network)plan->network_entry->number : NETWORK_OFF;
    if (plan->network != NETWORK_OFF) {
        plan->handled.network = 0;
        plan->socket_filter = SOCKETS_TCP | SOCKETS_UDP | SOCKETS_PING | SOCKETS_ROUTE;
    }
    if (plan->network == NETWORK_LOCAL && !plan->needs_namespace)
        plan->needs_namespace = plan->network_entry;
    return add_section(arena, plan, top, err) && (!program || add_section(arena, plan, program, err))
           && decide_unix_sockets(plan, err);
}

void plan_reveal_ports(struct plan *plan)
{
    if (plan->socket_filter & SOCKETS_TCP || plan->abi < ABI_TCP)
        return;
    plan->socket_filter |= SOCKETS_TCP | (plan->abi >= ABI_UDP ? SOCKETS_UDP : 0U);
    plan->call_filter |= CALLS_INERT_INET;
}

struct verdict plan_judge_port(const struct plan *plan, enum network_right right, uint64_t port)
{
    if (plan->network != NETWORK_OFF)
        return (struct verdict){plan->network == NETWORK_ON || right == RIGHT_BIND_TCP, plan->network_entry};
    for (size_t i = 0; i < plan->port_count; i++)
        if (plan->ports[i].rights & right && plan->ports[i].port == port)
            return (struct verdict){true, plan->ports[i].entry};
    return (struct verdict){false, NULL};
}
