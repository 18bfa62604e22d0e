/*
 * What sibling launches started. Their gates share one empty file that no sandbox can open. A gate publishes itself, a
 * socket or a socket's file by locking one byte of it, so an entry ends with its gate and nothing needs cleaning up.
 */
#pragma once

#include "launcher/gate/endpoint.h"

#include <sys/stat.h>

enum { SERVERS_MAX = 4096 };

struct siblings {
    int registry; /* -1 for a launch that is only its own sibling. */
    int alive;    /* An epoll set of this launch's servers. The kernel takes each out of it when it is closed. */
    size_t count, prune_at;
    struct server {
        ino_t socket;
        int file; /* A UNIX socket's file, or -1. Holding it keeps its inode from passing to another server. */
        off_t file_key;
    } servers[SERVERS_MAX];
};

enum server_owner { SERVER_ABSENT, SERVER_SIBLING, SERVER_OUTSIDE };

MUST_USE bool siblings_start(struct siblings *siblings, int registry);
/*
 * The gate of the sibling launch, this one included, from which the process descends; or 0.
 * So nothing that must be safe from siblings may be started beneath a gate.
 */
pid_t siblings_find_gate(const struct siblings *siblings, pid_t process);

/* Publishes a socket that listens or is about to, with the file that it is bound to or -1. Returns 0 or an errno. */
int siblings_add_server(struct siblings *siblings, struct arena *scratch, int socket, int file);
bool siblings_have_socket(const struct siblings *siblings, ino_t socket);
bool siblings_have_file(const struct siblings *siblings, int file);
/*
 * Who would take a connection. If more than one server could, each must be a sibling's, and in doubt it is an outsider.
 * A NULL `address` stands for every one.
 */
enum server_owner siblings_own_port(const struct siblings *siblings, struct arena *scratch,
                                    const struct ip_address *address, uint16_t port);
enum server_owner siblings_own_abstract_name(const struct siblings *siblings, struct arena *scratch, pid_t thread,
                                             const struct socket_address *name);
