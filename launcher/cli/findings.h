/* What `stile check` found, for its two printers. */
#pragma once

#include "launcher/prepare/launch.h"

struct findings {
    struct launch launch;
    bool planned;
    const struct error *failure; /* What the launch would say; NULL if it would run. */
    const char *trust;
    const char *digest; /* The policy's. */
    char **difference;  /* From the trusted bytes. */
    const char **pins;  /* The state of each program's pin, in the policy's order. */
    size_t pin_count;
    char **warnings;
    const char *also; /* A second failure, behind the lack of trust. */
};

void check_print_text(const struct findings *findings);
void check_print_json(const struct findings *findings);
/* Why a promise does not hold here; NULL if it does. */
const char *check_broken_promise(const struct findings *findings, enum promise promise);
