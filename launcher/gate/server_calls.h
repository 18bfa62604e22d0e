/*
 * bind and listen. A bound socket reaches nobody, so bind is judged only to fail early and clearly. What counts is
 * listen, which the gate always makes itself, having looked at where the socket is really bound. Both return a verdict.
 */
#pragma once

#include "launcher/gate/gate_state.h"

int server_calls_bind(struct gate_state *gate, const struct trapped_call *call);
int server_calls_listen(struct gate_state *gate, const struct trapped_call *call);
