/* `stile why`: one question to the plan that a launch would enforce. */
#include "launcher/cli/subcommands.h"
#include "launcher/prepare/launch.h"
#include "launcher/prepare/suggest_grant.h"
#include "policy/plan/suggest.h"

#include <errno.h>

static const char *cite(struct arena *arena, const struct entry *entry)
{
    const struct entry *line = entry_source(entry);
    const char *origin = origin_text(arena, &line->origin);
    if (line->key == KEY_COUNT)
        return arena_format(arena, "the %s, %s", origin, line->text);
    return arena_format(arena, "%s%s: %s = %s", line->built_in ? "the baseline, " : "", origin,
                        key_row(line->key)->name, line->text);
}

static bool answer(const struct launch *launch, const char *question, struct verdict verdict, const char *remedy)
{
    const struct host *host = &launch->context->host;
    if (verdict.entry)
        HOST_PRINT(host, "%s: %s, by %s", verdict.allowed ? "allowed" : "denied", question,
                   cite(host->arena, verdict.entry));
    else
        HOST_PRINT(host, "denied: %s; %s", question, remedy);
    return verdict.allowed;
}

static bool answer_path(struct launch *launch, enum access access, const char *path)
{
    struct context *context = launch->context;
    struct arena *arena = context->host.arena;
    const struct resolved_path *place = resolve_path(arena, path);
    /* A grant must name something that exists, so a new file needs its directory. */
    const struct resolved_path *target = place;
    while (access == ACCESS_WRITE && target->error && target->path[1])
        target = resolve_path(arena, path_parent(arena, target->path));
    struct offer offer = offer_for(context, launch->program, target->path, access);
    const char *remedy = "no line is offered, as it would open too much, or a secret";
    if (offer.line)
        remedy = arena_format(arena, "%sto allow it, put this %s: %s",
                              target->error == ENOENT ? "it does not exist; once it does, " : "",
                              context_where_to_add(context, launch->program), offer_text(arena, offer));
    if (access == ACCESS_SOCKET && launch->abi < ABI_UNIX)
        remedy = "on this kernel only 'socket = any' allows it";
    return answer(launch, arena_format(arena, "%s %s", access_name(access), place->path),
                  plan_judge_place(&launch->plan, place, access), remedy);
}

static bool answer_port(const struct launch *launch, const struct entry *port)
{
    struct arena *arena = launch->context->host.arena;
    const char *name = key_row(port->key)->name;
    const char *line = launch->abi < ABI_TCP ? "network = on" : value_line(arena, name, port->text);
    const char *scope = launch->plan.network != NETWORK_LOCAL ? ""
                        : port->key == KEY_CONNECT            ? " beyond the sandbox's own loopback"
                                                              : " on the sandbox's own loopback";
    return answer(
        launch, arena_format(arena, "%s %s%s", name, port->text, scope),
        plan_judge_port(&launch->plan, port->key == KEY_CONNECT ? RIGHT_CONNECT_TCP : RIGHT_BIND_TCP, port->number),
        arena_format(arena, "to allow it, put this %s: %s", context_where_to_add(launch->context, launch->program),
                     line));
}

bool run_why(struct context *context, int *status, struct error *err)
{
    static const enum access accesses[] = {ACCESS_READ, ACCESS_WRITE, ACCESS_EXEC, 0, 0, ACCESS_SOCKET};
    char **operands = context->options.operands;
    int verb = context->options.operand_count == 2 && *operands[1] ? choice_find(WHY_VERBS, operands[0]) : -1;
    if (verb < 0)
        return FAIL(err, "usage: stile why read|write|exec|socket PATH, or stile why connect|listen PORT");
    struct launch launch = {.context = context, .dry = true};
    struct entry port = {.key = key_find(operands[0]), .origin.file = "why"};
    const char *path = NULL;
    if (!context_load(context, err)
        || !(options_name_a_command(&context->options) ? launch_prepare : launch_plan)(&launch, err))
        return false;
    const char *expanded = survey_expand_home(context, operands[1]);
    if (accesses[verb] ? !host_path(&context->host, expanded ? expanded : operands[1], &path, err)
                       : !value_parse(context->host.arena, operands[1], &port, err))
        return false;
    *status = (path ? answer_path(&launch, accesses[verb], path) : answer_port(&launch, &port)) ? 0 : STATUS_NO;
    return true;
}
