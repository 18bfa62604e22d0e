/* `stile trust`. */
#include "launcher/cli/subcommands.h"
#include "launcher/prepare/launch.h"
#include "launcher/store/audit.h"
#include "launcher/store/stores.h"
#include "launcher/system/digest.h"
#include "policy/language/edit.h"

#include <strings.h>

static bool revoke(struct context *context, const char *file, struct error *err)
{
    const struct host *host = &context->host;
    bool existed = false;
    if (!state_open(host, &context->state, err))
        return false;
    /* A policy that has vanished, or become a link, is just what one would want to forget. */
    if (!source_find(host, &context->state, file, &context->source, err) && !context->source.place)
        return false;
    if (!context->source.place)
        return FAIL(err, NO_POLICY);
    if (!trust_revoke(host, &context->state, context->source.place, &existed, err))
        return false;
    HOST_PRINT(host, existed ? "%s is no longer trusted" : "%s had no trust record", context->source.place->written);
    if (existed)
        audit_note(context, &(struct audit_event){.action = "trust", .result = "revoked"});
    return true;
}

bool run_trust(struct context *context, int *status, struct error *err)
{
    const struct host *host = &context->host;
    const struct options *options = &context->options;
    const struct source *source = &context->source;
    const char *file = options->operands[0] ? options->operands[0] : options->given[OPTION_POLICY];
    const char *expected = options->given[OPTION_SHA256];
    *status = 0;
    if (options->given[OPTION_REVOKE])
        return expected ? FAIL(err, "--sha256 does not go with --revoke") : revoke(context, file, err);
    if (!context_read(context, file, err) || (!source->place && !FAIL(err, NO_POLICY)) || !context_parse(context, err))
        return false;
    const char *digest = digest_bytes(host->arena, source->bytes);
    if (expected && strcasecmp(expected, digest) != 0)
        return FAIL(err, "%s has the sha256 %s, not %s, so it is not trusted", source->name, digest, expected);
    if (!trust_record(host, &context->state, source->place, source->bytes, err))
        return false;

    struct trust before = context->trust;
    HOST_PRINT(host, "trusted %s (%s)", source->place->path,
               before.level == TRUST_RECORDED ? "unchanged"
               : before.recorded.length       ? "changed as below"
                                              : "new");
    HOST_PRINT(host, "sha256 %s", digest);
    if (before.recorded.length)
        for (char **line = edit_difference(host->arena, before.recorded, source->bytes); *line; line++)
            HOST_PRINT(host, "  %s", *line);

    /* The record stands even if this machine lacks something that the policy needs, but say so now. */
    struct error later;
    context->trust.level = TRUST_RECORDED;
    if (!context_survey(context, &later) || !launch_plan(&(struct launch){.context = context, .dry = true}, &later))
        host_say(host->arena, arena_format(host->arena, "warning: a launch would fail: %s", later.text));
    audit_note(context, &(struct audit_event){.action = "trust", .result = "trusted", .digest = digest});
    return true;
}
