/* `stile pin`. */
#include "launcher/prepare/pin.h"

#include "launcher/cli/advice.h"
#include "launcher/cli/subcommands.h"
#include "launcher/store/audit.h"
#include "launcher/system/file.h"
#include "policy/language/edit.h"

/* Notes each program that an operand means, by its name or by its file. */
static bool choose(const struct context *context, const char *operand, struct table *chosen, struct error *err)
{
    struct arena *arena = context->host.arena;
    const char *path = NULL;
    bool found = false;
    if (!host_path(&context->host, operand, &path, err))
        return false;
    path = resolve_path(arena, path)->path;
    for (int by_file = 0; by_file <= 1 && !found; by_file++) {
        FOR_EACH (program, context->policy.programs) {
            if (by_file ? text_equal(program->first[KEY_PATH]->place->path, path)
                        : text_equal(program->name, operand)) {
                table_put(arena, chosen, program->name, program);
                found = true;
            }
        }
    }
    return found
           || FAIL(err, "%s lists no program by the name or path '%s'%s", context->source.name, operand,
                   section_guess(arena, context->policy.programs, operand));
}

static bool rewrite(struct context *context, struct bytes bytes, struct error *err)
{
    const struct host *host = &context->host;
    const struct resolved_path *place = context->source.place;
    struct policy check;
    struct directory parent;
    if (!policy_parse(host->arena, context->source.name, bytes, &check, err))
        return false;
    if (!directory_open(host->arena, path_parent(host->arena, place->path), 0, &parent)
        || !file_publish(&parent, path_name(place->path), bytes, S_IRUSR | S_IWUSR, true))
        return FAIL(err, "cannot write %s, which is unchanged: %m", context->source.name);
    /* What is recorded is the trusted bytes with the new pins, never what the file may hold by now. */
    return context->trust.level != TRUST_RECORDED || trust_record(host, &context->state, place, bytes, err);
}

static void announce(struct context *context, const struct section *program, const char *digest)
{
    const struct host *host = &context->host;
    const struct entry *old = program->first[KEY_SHA256];
    const char *path = program->first[KEY_PATH]->text;
    const char *warning = advice_for_script(context, program);
    if (old && text_equal(old->text, digest)) {
        HOST_PRINT(host, "%s (%s) is unchanged", program->name, path);
    } else {
        HOST_PRINT(host, "pinned %s (%s): %s%s", program->name, path, digest,
                   old ? arena_format(host->arena, ", was %.12s", old->text) : "");
        audit_note(context,
                   &(struct audit_event){.action = "pin", .result = "pinned", .program = program, .digest = digest});
    }
    if (warning)
        host_say(host->arena, arena_format(host->arena, "warning: %s", warning));
}

bool run_pin(struct context *context, int *status, struct error *err)
{
    struct arena *arena = context->host.arena;
    struct table chosen = {0};
    const char **digests = NULL;
    size_t count = 0;
    bool any = false;
    bool changed = false;
    *status = 0;
    if (!context_read(context, NULL, err) || !context_parse(context, err))
        return false;
    if (!context->source.place)
        return FAIL(err, NO_POLICY);
    if (!context->policy.programs)
        return FAIL(err, "%s lists no program; add a [program NAME] section with its 'path' first",
                    context->source.name);
    if (!context_survey(context, err))
        return false;
    for (char **operand = context->options.operands; *operand; operand++)
        if (!choose(context, *operand, &chosen, err))
            return false;
    FOR_EACH (program, context->policy.programs) {
        /* The system's own programs are pinned only on request: each upgrade would break the pin. */
        const struct entry *old = program->first[KEY_SHA256];
        const char **digest = PUSH(arena, digests, count);
        if ((chosen.count ? table_get(&chosen, program->name) != NULL : old || pin_needed(context, program))
            && !pin_current(context, program, digest, err))
            return false;
        any |= *digest != NULL;
        changed |= *digest && (!old || !text_equal(old->text, *digest));
    }
    if (changed && !rewrite(context, edit_pins(arena, context->source.bytes, &context->policy, digests), err))
        return false;
    FOR_EACH (program, context->policy.programs)
        if (*digests++)
            announce(context, program, digests[-1]);
    if (!any)
        HOST_PRINT(&context->host,
                   "every listed program belongs to the system, and needs no pin; name one to pin it anyway");
    if (!trust_holds(&context->trust))
        host_say(arena,
                 arena_format(arena, "%s is not trusted; read it, then run 'stile trust'", context->source.name));
    return true;
}
