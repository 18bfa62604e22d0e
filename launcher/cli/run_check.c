/* `stile check`: the steps of a launch, dry. */
#include "launcher/cli/findings.h"

#include "launcher/cli/advice.h"
#include "launcher/cli/subcommands.h"
#include "launcher/prepare/pin.h"
#include "launcher/sandbox/sandbox.h"
#include "launcher/system/digest.h"
#include "policy/language/edit.h"

static const char *pin_state(const struct context *context, const struct section *program)
{
    const struct entry *pin = program->first[KEY_SHA256];
    const char *digest = NULL;
    struct error ignored;
    if (program->first[KEY_PATH]->place->error)
        return "missing";
    if (!pin)
        return (program_is_high(program) || program->first[KEY_WITH] || section_number(program, KEY_CONFIRM, false))
                       && pin_needed(context, program)
                   ? "needed"
                   : "none";
    return pin_current(context, program, &digest, &ignored) && text_equal(digest, pin->text) ? "matches" : "differs";
}

/* The promises are about what would run, so they are judged apart from the verdict. */
const char *check_broken_promise(const struct findings *findings, enum promise promise)
{
    if (findings->launch.abi < 1)
        return "this kernel has no Landlock";
    if (!findings->planned)
        return "there is no plan that this machine can enforce";
    return findings->launch.plan.broken[promise];
}

static bool rehearse(struct findings *findings, struct error *err)
{
    struct launch *launch = &findings->launch;
    struct context *context = launch->context;
    struct arena *arena = context->host.arena;
    bool command = options_name_a_command(&context->options);
    struct error other;
    bool runs = landlock_probe(&launch->abi, err) && (command ? launch_prepare : launch_plan)(launch, err);
    /* A refused command still has a plan worth showing. */
    findings->planned = runs || launch->start || (launch->abi >= 1 && launch_plan(launch, &other));
    if (findings->planned && !mounts_try(arena, &launch->plan, runs ? err : &other)) {
        launch->plan.broken[PROMISE_METADATA] = "the mount namespace cannot be set up";
        runs = false;
    }
    FOR_EACH (program, context->policy.programs)
        findings->pins[findings->pin_count++] = pin_state(context, program);
    if (findings->planned)
        findings->warnings = advice_collect(launch);
    return runs
           && (!program_is_high(launch->program)
               || secrets_read(context, launch->program, true, &launch->secrets, err));
}

bool run_check(struct context *context, int *status, struct error *err)
{
    static const char *const levels[] = {[TRUST_NONE] = "untrusted",
                                         [TRUST_CHANGED] = "changed",
                                         [TRUST_REDIRECTED] = "changed",
                                         [TRUST_RECORDED] = "trusted",
                                         [TRUST_BY_PLACE] = "trusted"};
    struct arena *arena = context->host.arena;
    struct findings findings = {.launch = {.context = context, .dry = true}, .warnings = NEW(arena, char *)};
    bool read = context_read(context, NULL, err);
    bool parsed = read && context_parse(context, err);
    size_t programs = 0;
    FOR_EACH (program, context->policy.programs)
        programs++;
    findings.pins = arena_allocate(arena, (programs + 1) * sizeof *findings.pins);
    bool runs = parsed && context_survey(context, err) && rehearse(&findings, err);
    /* Lack of trust comes first in a launch, but any other fault is news to whoever is about to give it. */
    if (parsed && !trust_holds(&context->trust)) {
        if (!runs)
            findings.also = arena_format(arena, "once it is trusted: %s", err->text);
        runs = trust_require(&context->source, &context->trust, err);
    }
    findings.failure = runs ? NULL : err;
    findings.trust = levels[context->trust.level];
    findings.digest = read && context->source.place ? digest_bytes(arena, context->source.bytes) : NULL;
    findings.difference =
        read && text_equal(findings.trust, "changed") && context->source.bytes.length <= POLICY_FILE_MAX
            ? edit_difference(arena, context->trust.recorded, context->source.bytes)
            : NEW(arena, char *);
    (context->options.given[OPTION_JSON] ? check_print_json : check_print_text)(&findings);
    *status = 0;
    return runs;
}
