#include "policy/plan/network.h"

enum { DNS_PORT = 53 };

static void add_port(struct arena *arena, struct network_plan *network, const struct entry *entry, uint64_t rights,
                     uint64_t port)
{
    *PUSH(arena, network->ports, network->port_count) = (struct port_rule){entry, rights, port};
}

static bool add_port_line(struct arena *arena, int abi, struct network_plan *network, const struct entry *entry,
                          struct error *err)
{
    if (network->mode == NETWORK_LOCAL && entry->key == KEY_CONNECT)
        return FAIL_AT(err, entry,
                       "'connect' cannot reach out of 'network = local' (%s); write 'network = off' beside it",
                       origin_text(arena, &network->entry->origin));
    if (network->mode != NETWORK_OFF)
        return true;
    if (abi < ABI_TCP)
        return FAIL_AT(err, entry,
                       "'%s' needs Landlock ABI 4 (Linux 6.7), and this kernel has ABI %d; the nearest "
                       "line that it can enforce is 'network = on'",
                       key_row(entry->key)->name, abi);
    add_port(arena, network, entry, entry->key == KEY_CONNECT ? RIGHT_CONNECT_TCP : RIGHT_BIND_TCP, entry->number);
    network->socket_filter |= SOCKETS_TCP | SOCKETS_ROUTE;
    if (entry->key != KEY_CONNECT || network->looks_up_names)
        return true;
    network->looks_up_names = true;
    if (entry->number != DNS_PORT)
        add_port(arena, network, entry, RIGHT_CONNECT_TCP, DNS_PORT);
    if (abi >= ABI_UDP) {
        network->socket_filter |= SOCKETS_UDP;
        add_port(arena, network, entry, RIGHT_SEND_UDP, DNS_PORT);
        add_port(arena, network, entry, RIGHT_BIND_UDP, 0); /* The first send binds a port that the kernel picks. */
    }
    return true;
}

static bool add_lines(struct arena *arena, int abi, struct network_plan *network, const struct grants *grants,
                      struct error *err)
{
    if (grants->any_socket)
        network->any_socket = grants->any_socket;
    FOR_EACH (entry, grants->ports.first)
        if (!add_port_line(arena, abi, network, entry, err))
            return false;
    return true;
}

static bool decide_unix_sockets(const struct resolved_policy *resolved, const struct facts *facts,
                                struct rights *handled, struct network_plan *network, struct error *err)
{
    if (network->any_socket) {
        handled->files &= ~(uint64_t)RIGHT_RESOLVE_UNIX;
        handled->scopes &= ~(uint64_t)SCOPE_ABSTRACT_UNIX;
    }
    if (network->any_socket || facts->abi >= ABI_UNIX) {
        network->socket_filter |= SOCKETS_UNIX;
        return true;
    }
    FOR_EACH (grant, resolved->grants)
        if (grant->access & ACCESS_SOCKET && !grant->path->error
            && (!grant->program || grant->program == facts->program))
            return FAIL_AT(err, grant->entry,
                           "a socket's path needs Landlock ABI 9 (Linux 7.1), and this "
                           "kernel has ABI %d; the nearest line that it can enforce is 'socket = any'",
                           facts->abi);
    return true;
}

bool network_decide(struct arena *arena, const struct resolved_policy *resolved, const struct facts *facts,
                    struct rights *handled, struct network_plan *network, struct error *err)
{
    const struct grants *top = &resolved->policy->grants;
    const struct grants *own = facts->program ? &facts->program->grants : NULL;
    *network = (struct network_plan){.entry = own && own->network ? own->network : top->network};
    network->mode = network->entry ? (enum network)network->entry->number : NETWORK_OFF;
    if (network->mode != NETWORK_OFF) {
        handled->network = 0;
        network->socket_filter = SOCKETS_TCP | SOCKETS_UDP | SOCKETS_PING | SOCKETS_ROUTE;
    }
    return add_lines(arena, facts->abi, network, top, err) && (!own || add_lines(arena, facts->abi, network, own, err))
           && decide_unix_sockets(resolved, facts, handled, network, err);
}

struct verdict network_judge_port(const struct network_plan *network, enum network_right right, uint64_t port)
{
    if (network->mode != NETWORK_OFF)
        return (struct verdict){network->mode == NETWORK_ON || right == RIGHT_BIND_TCP, network->entry};
    for (size_t i = 0; i < network->port_count; i++)
        if (network->ports[i].rights & right && network->ports[i].port == port)
            return (struct verdict){true, network->ports[i].entry};
    return (struct verdict){false, NULL};
}
