/* One Landlock ruleset. A second layer would deny renames on kernels that lack erratum 5's fix. */
#include "launcher/sandbox/sandbox.h"
#include "launcher/system/resolve.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { QUERY_VERSION = 1, RULE_PATH_BENEATH = 1, RULE_NET_PORT = 2 };

struct path_beneath {
    uint64_t rights;
    int32_t handle;
} __attribute__((packed));

struct net_port {
    uint64_t rights, port;
};

bool landlock_probe(int *abi, struct error *err)
{
    *abi = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, QUERY_VERSION);
    if (*abi >= 1)
        return true;
    if (errno == EOPNOTSUPP)
        return FAIL(err, "Landlock is disabled in this kernel, so nothing can be confined and nothing runs; add "
                         "'landlock' to the lsm= boot parameter");
    return FAIL(err, "Landlock is not available (%m), so nothing can be confined and nothing runs; it needs Linux "
                     "5.13, and in a container a seccomp profile that allows its three system calls");
}

static bool add_path_rule(const struct plan *plan, int ruleset, const struct rule *rule)
{
    CLOSING int reopened = rule->place->handle < 0 ? resolved_reopen(rule->place, O_PATH) : -1;
    struct path_beneath attribute = {plan_rights(plan, rule->access, S_ISDIR(rule->place->mode)),
                                     rule->place->handle < 0 ? reopened : rule->place->handle};
    /* A part of a carved tree that is closed to this user, gone or replaced by now does without its rule. */
    if (attribute.handle < 0)
        return rule->part
               && (errno == ESTALE || errno == EACCES || errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
    /* A stream that is a pipe or a memfd cannot have a rule, and needs none. */
    return !attribute.rights || syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &attribute, 0) == 0
           || (errno == EBADFD && rule->entry->key == KEY_COUNT);
}

bool landlock_enforce(const struct plan *plan, struct error *err)
{
    CLOSING int ruleset = (int)syscall(SYS_landlock_create_ruleset, &plan->handled, sizeof plan->handled, 0);
    if (ruleset < 0)
        return FAIL(err, "cannot make a Landlock ruleset: %m");
    for (size_t i = 0; i < plan->rule_count; i++)
        if (!add_path_rule(plan, ruleset, &plan->rules[i]))
            return FAIL_AT(err, plan->rules[i].entry, "cannot add a Landlock rule for %s: %m",
                           plan->rules[i].place->path);
    for (size_t i = 0; i < plan->port_count; i++) {
        struct net_port attribute = {plan->ports[i].rights, plan->ports[i].port};
        if (syscall(SYS_landlock_add_rule, ruleset, RULE_NET_PORT, &attribute, 0) != 0)
            return FAIL_AT(err, plan->ports[i].entry, "cannot add a Landlock rule for the port: %m");
    }
    if (syscall(SYS_landlock_restrict_self, ruleset, 0) == 0)
        return true;
    return errno == E2BIG ? FAIL(err, "cannot enforce the Landlock ruleset: sandboxes nest at most 16 deep")
                          : FAIL(err, "cannot enforce the Landlock ruleset: %m");
}
