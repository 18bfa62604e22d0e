/* Turns failed system calls into the accesses that the fence denied, and those into lines for the policy. */
#pragma once

#include "launcher/monitor/explain/call.h"
#include "launcher/prepare/launch.h"
#include "policy/plan/suggest.h"

/* A denial that no line for a path would answer. */
struct remark {
    const char *line; /* NULL if there is none. */
    const char *what;
};

struct denials {
    struct arena *arena;
    const struct launch *launch;
    const struct plan *plan; /* The one that is enforced. */
    struct suggester suggester;
    struct table seen;
    struct suggestion *paths;
    size_t path_count;
    struct remark *remarks;
    size_t remark_count;
};

void denials_after(struct denials *denials, const struct call *call, int error);
/* Prints the lines on standard error, ready to paste. */
void denials_report(struct denials *denials, const struct mask *mask);

/* For the files that decode calls. What they pass may lie in `scratch`, which is released after each call. */
void denials_remark(struct denials *denials, const char *line, const char *what);
void denials_add_path(struct denials *denials, struct arena *scratch, const struct resolved_path *file,
                      enum access access, bool in_parent, const char *verb);
void denials_decode_socket(struct denials *denials, struct arena *scratch, const struct call *call, int error);
