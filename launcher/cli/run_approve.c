/* `stile approve`. */
#include "launcher/cli/subcommands.h"
#include "launcher/prepare/launch.h"
#include "launcher/store/approval.h"
#include "launcher/store/audit.h"
#include "launcher/store/stores.h"

#include <stdio.h>

static bool approve_ahead(struct context *context, struct error *err)
{
    struct launch launch = {.context = context, .dry = true};
    if (context->options.operand_count || context->options.given[OPTION_DENY])
        return FAIL(
            err,
            "a command takes neither an ID nor --deny; use 'stile approve [--deny] ID' or 'stile approve -- COMMAND'");
    if (!context_load(context, err) || !launch_prepare(&launch, err))
        return false;
    if (!section_number(launch.program, KEY_CONFIRM, false))
        return FAIL(err, "%s needs no approval: no [program] with 'confirm = yes' lists it", launch.command.words[0]);
    const char *text = launch_describe(&launch);
    struct audit_event event = {
        "approve", "approved ahead", launch.program, launch.vetted.digest, launch.command.words, NULL, NULL};
    if (!runtime_open(&context->host, &context->runtime, err) || !audit_record(context, &event, err)
        || !approval_give_ahead(&context->host, &context->runtime, text, err))
        return false;
    (void)printf("approved one launch in the next %d minutes:\n%s", APPROVAL_ADVANCE_SECONDS / 60, text);
    return true;
}

bool run_approve(struct context *context, int *status, struct error *err)
{
    const struct host *host = &context->host;
    const char *id = context->options.operands[0];
    bool deny = context->options.given[OPTION_DENY] != NULL;
    struct runtime_directory *runtime = &context->runtime;
    struct approval_request *requests = NULL;
    *status = 0;
    if (options_name_a_command(&context->options))
        return approve_ahead(context, err);
    if (deny && !id)
        return FAIL(err, "--deny needs the ID of a launch; 'stile approve' lists them");
    if (!state_open(host, &context->state, err)
        || (!runtime_choose(host, &context->state, runtime)
            && !runtime_open_shared(host, host->uid, NULL, runtime, err))
        || !runtime_open(host, runtime, err) || !approval_list(host, runtime, &requests, err))
        return false;
    FOR_EACH (request, requests) {
        if (!id) {
            (void)printf("%s waits; allow it with 'stile approve %s':\n%s", request->id, request->id, request->text);
        } else if (text_equal(id, request->id)) {
            if (!approval_answer(host, runtime, id, !deny, err))
                return false;
            (void)printf("%s %s:\n%s", deny ? "denied" : "approved", id, request->text);
            return true;
        }
    }
    if (id)
        return FAIL(err, "no launch waits with the ID '%s' in %s; 'stile approve' lists those that do", id,
                    runtime->place->path);
    if (!requests)
        (void)puts("no launch waits for approval");
    return true;
}
