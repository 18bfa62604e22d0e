/* A launch, from top to bottom. If any step fails, the command does not run. */
#include "launcher/prepare/launch.h"

#include "launcher/cli/subcommands.h"
#include "launcher/monitor/supervisor.h"
#include "launcher/sandbox/sandbox.h"
#include "launcher/store/approval.h"
#include "launcher/store/audit.h"
#include "launcher/store/stores.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

const char *launch_binary_warning(const struct context *context)
{
    struct arena *arena = context->host.arena;
    const struct resolved_path *binary = host_binary(&context->host);
    const struct entry *writer = binary ? site_writer(&context->site, binary) : NULL;
    if (!writer)
        return NULL;
    bool by_link = !site_writer(&context->site, &(struct resolved_path){.path = binary->path});
    return arena_format(arena, "%s lets a sandbox replace stile itself, %s; install it outside the writable grants",
                        origin_text(arena, &entry_source(writer)->origin), by_link ? binary->written : binary->path);
}

static struct audit_event event_of(const struct launch *launch, const char *action, const char *result)
{
    const struct options *options = &launch->context->options;
    return (struct audit_event){
        .action = action,
        .result = result,
        .program = launch->program,
        .digest = launch->vetted.digest,
        .words = launch->command.words ? launch->command.words : options->command,
        .secrets = &launch->secrets,
    };
}

static bool confirm(struct launch *launch, struct error *err)
{
    struct context *context = launch->context;
    if (!section_number(launch->program, KEY_CONFIRM, false))
        return true;
    struct audit_event event = event_of(launch, "approve", "approved");
    return runtime_open(&context->host, &context->runtime, err)
           && approval_obtain(&context->host, &context->runtime, launch_describe(launch), err)
           && audit_record(context, &event, err);
}

static bool read_secrets(struct launch *launch, struct error *err)
{
    if (!program_is_high(launch->program))
        return true;
    struct audit_event event = event_of(launch, "inject", "allowed");
    return secrets_read(launch->context, launch->program, false, &launch->secrets, err)
           && audit_record(launch->context, &event, err);
}

/* Everything up to the point where the command may run. A refusal goes into the audit log. */
static bool admit(struct launch *launch, struct error *err)
{
    struct context *context = launch->context;
    if (context_load(context, err) && launch_prepare(launch, err) && confirm(launch, err) && read_secrets(launch, err))
        return true;
    bool untrusted = context->source.place && !trust_holds(&context->trust);
    if (err->status == STATUS_REFUSED || untrusted || program_is_high(launch->program)) {
        struct audit_event event = event_of(launch, "refuse", "refused");
        event.reason = err->text;
        audit_note(context, &event);
    }
    return false;
}

static bool start(struct launch *launch, int *wait_status, struct error *err)
{
    struct context *context = launch->context;
    const char *warning = launch_binary_warning(context);
    if (warning)
        host_say(context->host.arena, arena_format(context->host.arena, "warning: %s", warning));
    home_link_grants(&launch->quarters, &launch->plan);
    if (!secrets_deliver(&launch->secrets, &launch->quarters, &launch->plan, err)
        || !privileges_switch_user(&context->user, err))
        return false;
    if (supervisor_is_needed(launch))
        return supervise(launch, wait_status, err);
    launch_become(launch, err);
    return false;
}

/* Ends as the command ended. PID 1 cannot die of its own signal, and returns the shell's number for it. */
static int pass_on(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t one;
    (void)sigemptyset(&one);
    (void)sigaddset(&one, number);
    (void)signal(number, SIG_DFL);
    (void)kill(getpid(), number);
    (void)sigprocmask(SIG_UNBLOCK, &one, NULL);
    return 128 + number;
}

bool run_launch(struct context *context, int *status, struct error *err)
{
    struct launch launch = {.context = context};
    int wait_status = 0;
    bool ran = admit(&launch, err) && start(&launch, &wait_status, err);
    secrets_wipe(context, &launch.secrets);
    quarters_remove(&launch.quarters);
    if (ran)
        *status = pass_on(wait_status);
    return ran;
}
