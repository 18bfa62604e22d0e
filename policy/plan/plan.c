#include "policy/plan/plan.h"

#include <errno.h>
#include <sys/stat.h>

static struct rights rights_of_abi(int abi)
{
    return (struct rights){
        .files = RIGHTS_OF_ABI_1 | (abi >= ABI_REFER ? RIGHT_REFER : 0U) | (abi >= ABI_TRUNCATE ? RIGHT_TRUNCATE : 0U)
                 | (abi >= ABI_IOCTL ? RIGHT_IOCTL_DEV : 0U) | (abi >= ABI_UNIX ? RIGHT_RESOLVE_UNIX : 0U),
        .network = (abi >= ABI_TCP ? RIGHT_BIND_TCP | RIGHT_CONNECT_TCP : 0U)
                   | (abi >= ABI_UDP ? RIGHT_BIND_UDP | RIGHT_SEND_UDP : 0U),
        .scopes = abi >= ABI_SCOPES ? SCOPE_ABSTRACT_UNIX | SCOPE_SIGNAL : 0U,
    };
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

void plan_grant(struct arena *arena, struct plan *plan, const char *label, const struct resolved_path *place,
                unsigned access)
{
    struct entry *entry = NEW(arena, struct entry);
    *entry = (struct entry){.key = KEY_COUNT, .origin.file = label, .text = place->path, .place = place};
    *PUSH(arena, plan->rules, plan->rule_count) = (struct rule){.entry = entry, .place = place, .access = access};
}

/* Landlock's rights only add up, so a tree cannot be executable while a place inside it is not. */
static void withhold_execution(const struct resolved_policy *site, struct rule *rule)
{
    const char *path = rule->place->path;
    bool writable = path_find_cover(&site->writable, path, strlen(path));
    rule->carved = (rule->access & ACCESS_EXEC) && !writable && table_get(&site->above_writable, path);
    if (writable || rule->carved)
        rule->access &= ~(unsigned)ACCESS_EXEC;
}

/* The baseline names many places twice over, by way of links, and each rule costs the launch some microseconds. */
static bool is_granted(const struct plan *plan, const char *path, unsigned access)
{
    for (size_t i = 0; i < plan->rule_count && !plan->rules[i].part; i++)
        if ((plan->rules[i].access & access) == access && path_covers(plan->rules[i].place->path, path))
            return true;
    return false;
}

void plan_grant_unwritable(struct arena *arena, struct plan *plan, const struct entry *entry,
                           const struct resolved_path *place)
{
    struct rule rule = {.entry = entry, .place = place, .access = ACCESS_READ | ACCESS_EXEC, .part = true};
    withhold_execution(plan->site, &rule);
    if ((rule.carved || rule.access & ACCESS_EXEC) && plan_judge(plan, place->path, ACCESS_READ).allowed
        && !is_granted(plan, place->path, ACCESS_READ | ACCESS_EXEC))
        *PUSH(arena, plan->rules, plan->rule_count) = rule;
}

static bool check_present(const struct entry *entry, struct error *err)
{
    /* A sandbox can make a hole unreachable for a moment with chmod, so there only real absence counts. */
    int error = entry->place->error;
    bool hole = entry_is_hole(entry);
    bool absent = error == ENOENT || error == ENOTDIR || (!hole && (error == EACCES || error == ELOOP));
    if (!error || (absent && entry->optional))
        return true;
    errno = error;
    return FAIL_AT(err, entry, "%s = %s: cannot open %s: %m%s", key_row(entry->key)->name, entry->text,
                   entry->place->written,
                   strpbrk(entry->text, "$*,")        ? "; a line takes one path, and nothing but '~/' is expanded"
                   : absent && entry->key != KEY_ROOT ? "; put a '-' before a path that may be absent"
                                                      : "");
}

static bool add_entry(struct arena *arena, struct plan *plan, const struct section *section, const struct entry *entry,
                      struct error *err)
{
    unsigned access = entry->place ? site_access(plan->site, entry) : 0;
    bool hole = entry->place && entry_is_hole(entry);
    if ((access || hole) && !check_present(entry, err))
        return false;
    if (access && !entry->place->error
        && !(section == &plan->site->policy->system && is_granted(plan, entry->place->path, access))) {
        struct rule *rule = PUSH(arena, plan->rules, plan->rule_count);
        *rule = (struct rule){.entry = entry, .place = entry->place, .access = access, .own = section == plan->program};
        bool own_exec_line = rule->own && entry->key == KEY_EXEC && !entry->use;
        if (program_is_high(plan->program) && !own_exec_line)
            withhold_execution(plan->site, rule);
    }
    if (hole)
        *PUSH(arena, plan->holes, plan->hole_count) = entry;
    if (!plan->needs_namespace && (hole || (entry->key == KEY_REQUIRE && entry->number == PROMISE_METADATA)))
        plan->needs_namespace = entry;
    if (entry->key == KEY_LIMIT)
        plan->limits[entry->resource] = entry;
    return true;
}

static bool add_section(struct arena *arena, struct plan *plan, const struct section *section, struct error *err)
{
    if (section)
        FOR_EACH_ENTRY (entry, section)
            if (!add_entry(arena, plan, section, entry, err))
                return false;
    return true;
}

static bool decide_promises(struct arena *arena, struct plan *plan, struct error *err)
{
    if (plan->any_socket)
        plan->broken[PROMISE_SOCKETS] =
            arena_format(arena, "%s says 'socket = any'", origin_text(arena, &plan->any_socket->origin));
    if (plan->abi < ABI_SCOPES)
        plan->broken[PROMISE_SIGNALS] =
            arena_format(arena, "it needs Landlock ABI 6 (Linux 6.12), and this kernel has ABI %d", plan->abi);
    if (!plan->needs_namespace)
        plan->broken[PROMISE_METADATA] = "it needs a mount namespace, which 'require = metadata' asks for";
    FOR_EACH (require, plan->site->policy->top.first[KEY_REQUIRE])
        if (plan->broken[require->number])
            return FAIL_AT(err, require, "the promise '%s' is required and cannot be kept: %s", require->text,
                           plan->broken[require->number]);
    return true;
}

bool plan_decide(struct arena *arena, const struct resolved_policy *site, const struct facts *facts, struct plan *plan,
                 struct error *err)
{
    const struct policy *policy = site->policy;
    const struct section *program = facts->program;
    *plan = (struct plan){
        .site = site,
        .program = program,
        .abi = facts->abi,
        .handled = rights_of_abi(facts->abi),
        .call_filter = facts->abi < ABI_TRUNCATE ? CALLS_GUARD_TRUNCATION : 0,
        .timeout = section_number(program, KEY_TIMEOUT, section_number(&policy->top, KEY_TIMEOUT, 0)),
    };
    if (!add_section(arena, plan, &policy->top, err) || !add_section(arena, plan, program, err))
        return false;
    if (!S_ISDIR(policy->top.first[KEY_ROOT]->place->mode))
        return FAIL_AT(err, policy->top.first[KEY_ROOT], "the root %s is not a directory", site->root);
    unsigned private = ACCESS_READ | ACCESS_WRITE | (program_is_high(program) ? 0U : ACCESS_EXEC);
    if (facts->home)
        plan_grant(arena, plan, "private HOME", facts->home, private);
    if (facts->temporary)
        plan_grant(arena, plan, "private TMPDIR", facts->temporary, private);
    if (!add_section(arena, plan, &policy->system, err) || !plan_decide_network(arena, plan, err))
        return false;
    plan_decide_environment(arena, facts, plan);
    return decide_promises(arena, plan, err);
}

struct verdict plan_judge(const struct plan *plan, const char *path, enum access access)
{
    for (size_t i = 0; i < plan->hole_count; i++) {
        const struct entry *hole = plan->holes[i];
        if (!hole->place->error && path_covers(hole->place->path, path)
            && (hole->key == KEY_HIDE || access == ACCESS_WRITE))
            return (struct verdict){false, hole};
    }
    if (access == ACCESS_SOCKET && plan->any_socket)
        return (struct verdict){true, plan->any_socket};
    for (size_t i = 0; i < plan->rule_count; i++)
        if (plan->rules[i].access & access && path_covers(plan->rules[i].place->path, path))
            return (struct verdict){true, plan->rules[i].entry};
    return (struct verdict){false, NULL};
}

struct verdict plan_judge_place(const struct plan *plan, const struct resolved_path *place, enum access access)
{
    const struct link *const steps[] = {place->links, place->exits};
    for (size_t i = 0; i < COUNT(steps); i++) {
        FOR_EACH (step, steps[i]) {
            struct verdict verdict = plan_judge(plan, step->path, ACCESS_READ);
            if (!verdict.allowed && verdict.entry)
                return verdict;
        }
    }
    return plan_judge(plan, place->path, access);
}
