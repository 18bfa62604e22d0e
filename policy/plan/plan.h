/* The plan of one launch. Enforcement, `check`, `why`, `--explain` and `fs` all read this, and decide nothing more. */
#pragma once

#include "policy/language/dotenv.h"
#include "policy/plan/resolved_policy.h"
#include "policy/plan/rights.h"

/* What the launcher knows about this launch. */
struct facts {
    int abi;
    char *const *environment;
    const struct section *program;                /* NULL for an unlisted command. */
    const struct resolved_path *home, *temporary; /* The private ones; NULL where there are none. */
    const char *user_name;                        /* Of the user that `user` switches to, if it has one. */
    const struct assignment *env_files;
};

struct rule {
    const struct entry *entry;
    const struct resolved_path *place;
    unsigned access;
    bool own;    /* From the program's own section. */
    bool carved; /* Lost its execute right because a writable place lies beneath. Its other parts get that back. */
    bool part;   /* A name in a carved tree. */
};

struct port_rule {
    const struct entry *entry;
    uint64_t rights;
    uint64_t port;
};

struct variable {
    const char *name;
    const char *value;
    const struct origin *origin; /* NULL for one of the defaults. */
};

struct plan {
    const struct resolved_policy *site;
    const struct section *program;
    int abi;
    struct rights handled;
    unsigned socket_filter, call_filter;
    struct rule *rules;
    size_t rule_count;
    enum network network;
    const struct entry *network_entry; /* The line that chose it, or NULL. */
    const struct entry *any_socket;
    struct port_rule *ports;
    size_t port_count;
    bool looks_up_names;        /* A `connect` line has opened port 53. */
    const struct entry **holes; /* `protect` and `hide`, absent ones too. */
    size_t hole_count;
    const struct entry *needs_namespace; /* The first line that does. */
    struct variable **variables;
    size_t variable_count;
    struct table variables_by_name;
    const struct entry *limits[16]; /* By resource. */
    uint64_t timeout;
    const char *broken[PROMISE_COUNT]; /* Why a promise does not hold; NULL where it does. */
};

struct verdict {
    bool allowed;
    const struct entry *entry; /* The line that grants, the hole that denies, or NULL. */
};

/* Fails where a line cannot be enforced at this ABI, a grant is missing, or a required promise would not hold. */
MUST_USE bool plan_decide(struct arena *arena, const struct resolved_policy *site, const struct facts *facts,
                          struct plan *plan, struct error *err);
/* Grants something of stile's own making, which `label` names in reports. */
void plan_grant(struct arena *arena, struct plan *plan, const char *label, const struct resolved_path *place,
                unsigned access);
/* Grants execution of `place` under the line `entry`, unless a sandbox can write there. */
void plan_grant_unwritable(struct arena *arena, struct plan *plan, const struct entry *entry,
                           const struct resolved_path *place);
/*
 * With the network off a program fails at socket(), before it names a port. For --explain, this lets it make sockets
 * that can do nothing: Landlock denies bind, connect and send, and the filter turns listen and IP options into no-ops.
 */
void plan_reveal_ports(struct plan *plan);

/* `path` is canonical, and `access` is one of `enum access`. */
struct verdict plan_judge(const struct plan *plan, const char *path, enum access access);
/* As plan_judge, and the way to the place must not lead through a hidden directory. */
struct verdict plan_judge_place(const struct plan *plan, const struct resolved_path *place, enum access access);
struct verdict plan_judge_port(const struct plan *plan, enum network_right right, uint64_t port);
/* The Landlock rights for a mask of `enum access` on a directory or on a file. */
uint64_t plan_rights(const struct plan *plan, unsigned access, bool directory);
static inline bool plan_reaches_network(const struct plan *plan)
{
    return plan->network == NETWORK_ON || plan->port_count;
}

/* The steps of plan_decide that have a file of their own. */
MUST_USE bool plan_decide_network(struct arena *arena, struct plan *plan, struct error *err);
void plan_decide_environment(struct arena *arena, const struct facts *facts, struct plan *plan);

void plan_set_variable(struct arena *arena, struct plan *plan, const char *name, const char *value,
                       const struct origin *origin);
const char *plan_variable(const struct plan *plan, const char *name);
/* The variables as exec takes them. */
char **plan_environment(struct arena *arena, const struct plan *plan);
/* Whether a variable of this name makes programs load code, as LD_PRELOAD and PYTHONPATH do. */
bool environment_loads_code(const char *name);
/* The value of `name` in an environment, or NULL. */
const char *environment_get(char *const *environment, const char *name, size_t length);
/* `text` with each ${NAME} replaced; NULL unless each is an absolute path. Only built-in profiles use this. */
const char *environment_expand(struct arena *arena, const char *text, char *const *environment);

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
/* The PATH on which to look for a command: the top level's `set`, else the caller's. */
const char *environment_search_path(struct arena *arena, const struct resolved_policy *site, char *const *environment);
