/* Which UNIX sockets the command may reach and serve. Each function returns a verdict. */
#pragma once

#include "launcher/gate/gate_state.h"

/*
 * Judges a connection of this type to `*address`. If it allows one to a file, it opens that as `*file` and rewrites the
 * address to name the open file, so that no later change to the path has any effect.
 */
int unix_sockets_judge(struct gate_state *gate, const struct trapped_call *call, int type,
                       struct socket_address *address, int *file);
int unix_sockets_listen(struct gate_state *gate, const struct trapped_call *call, int socket);
