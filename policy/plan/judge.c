/* The questions that a plan answers. */
#include "policy/plan/plan.h"

static bool is_unprotected(const struct plan *plan, const struct grant *hole, const char *path)
{
    for (const struct grant *open = plan->unprotected; open < plan->unprotected + plan->unprotected_count; open++)
        if (path_covers(open->path->path, path) && !path_covers(open->path->path, hole->path->path))
            return true;
    return false;
}

const struct grant *plan_find_hole(const struct plan *plan, const char *path, enum access access, bool even_absent)
{
    for (const struct grant *hole = plan->holes; hole < plan->holes + plan->hole_count; hole++)
        if ((even_absent || !hole->path->error) && path_covers(hole->path->path, path)
            && (grant_conceals(hole) || (access == ACCESS_WRITE && !is_unprotected(plan, hole, path))))
            return hole;
    return NULL;
}

struct verdict plan_judge(const struct plan *plan, const char *path, enum access access)
{
    const struct grant *hole = plan_find_hole(plan, path, access, false);
    if (hole)
        return (struct verdict){false, hole->entry};
    if (access == ACCESS_SOCKET && plan->network.any_socket)
        return (struct verdict){true, plan->network.any_socket};
    /* The review keeps a secret's file from every command that can run. `fs` and `why` also work where none can. */
    const struct entry *source = plan->program ? NULL : table_get(&plan->resolved->secret_files, path);
    for (const struct grant *rule = plan->rules; rule < plan->rules + plan->rule_count; rule++)
        if (rule->access & access && path_covers(rule->path->path, path))
            return (struct verdict){!source, source ? source : rule->entry};
    return (struct verdict){false, NULL};
}

bool plan_distrusts(const struct plan *plan, const struct grant *rule)
{
    return program_is_high(plan->program) && !rule->program && !grant_has_no_line(rule)
           && resolved_writer(plan->resolved, rule->path);
}

int isolation_find_nearest(const struct isolation *isolation, const char *path)
{
    int index = (int)isolation->mount_count;
    while (--index >= 0 && !path_covers(isolation->mounts[index].target, path)) {
    }
    return index;
}

const struct isolated_mount *isolation_find_private(const struct isolation *isolation, const char *path)
{
    int index = isolation_find_nearest(isolation, path);
    return index >= 0 && isolated_is_private(&isolation->mounts[index]) ? &isolation->mounts[index] : NULL;
}

/* Whether a link or directory is missing from the command's view. Those that lead to a mount are there. */
static bool is_out_of_sight(const struct isolation *isolation, const char *path)
{
    for (size_t i = 0; i < isolation->mount_count; i++)
        if (path_covers(path, isolation->mounts[i].target))
            return false;
    return isolation_find_private(isolation, path);
}

bool isolation_shows(const struct isolation *isolation, const struct resolved_path *path)
{
    const struct link *const steps[] = {path->links, path->exits};
    for (size_t i = 0; i < COUNT(steps); i++)
        FOR_EACH (step, steps[i])
            if (is_out_of_sight(isolation, step->path))
                return false;
    return !is_out_of_sight(isolation, path->path);
}

struct verdict plan_judge_resolved(const struct plan *plan, const struct resolved_path *path, enum access access)
{
    const struct link *const steps[] = {path->links, path->exits};
    for (size_t i = 0; i < COUNT(steps); i++) {
        FOR_EACH (step, steps[i]) {
            const struct grant *hole = plan_find_hole(plan, step->path, ACCESS_READ, false);
            if (hole)
                return (struct verdict){false, hole->entry};
        }
    }
    return isolation_shows(&plan->isolation, path) ? plan_judge(plan, path->path, access)
                                                   : (struct verdict){false, NULL};
}

uint64_t plan_rights(const struct plan *plan, unsigned access, bool directory)
{
    /* Writing leaves out RESOLVE_UNIX, which would open any outside server whose socket lies in the tree. */
    const unsigned writing = RIGHT_WRITE_FILE | RIGHT_TRUNCATE | RIGHT_IOCTL_DEV | RIGHT_REFER
                             | (RIGHTS_MAKE_AND_REMOVE & ~(RIGHT_MAKE_CHAR | RIGHT_MAKE_BLOCK));
    uint64_t rights = (access & ACCESS_READ ? RIGHT_READ_FILE | RIGHT_READ_DIR : 0U)
                      | (access & ACCESS_EXEC ? RIGHT_EXECUTE : 0U) | (access & ACCESS_WRITE ? writing : 0U)
                      | (access & ACCESS_SOCKET ? RIGHT_RESOLVE_UNIX : 0U);
    return rights & plan->handled.files & (directory ? UINT64_MAX : RIGHTS_ON_A_FILE);
}
