#include "launcher/prepare/launch.h"

#include "launcher/sandbox/sandbox.h"
#include "launcher/system/digest.h"
#include "policy/plan/match.h"

#include <errno.h>

bool launch_plan(struct launch *launch, struct error *err)
{
    struct context *context = launch->context;
    bool high = program_is_high(launch->program);
    struct facts facts = {
        .environment = context->host.environment, .program = launch->program, .user_name = context->user.name};
    if ((!launch->abi && !landlock_probe(&launch->abi, err))
        || (!high && !survey_env_files(context, &facts.env_files, err))
        || !quarters_prepare(context, high, launch->dry, &launch->quarters, err))
        return false;
    facts.abi = launch->abi;
    facts.home = launch->quarters.home;
    facts.temporary = launch->quarters.temporary;
    return plan_decide(context->host.arena, &context->site, &facts, &launch->plan, err)
           && survey_carved_trees(context->host.arena, &launch->plan, err)
           && aliases_add_holes(context->host.arena, &launch->plan, err);
}

static bool refuse_options(const struct launch *launch, struct error *err)
{
    const struct entry *option = launch->context->key_option;
    return !option || !program_is_high(launch->program)
           || REFUSE(err,
                     "%s is refused for high-tier program %s, which runs only as its policy says; put the line "
                     "in %s",
                     option->origin.file, launch->program->name, launch->context->source.name);
}

/* Where the caller is, or says to be with -C. */
static const char *caller_directory(const struct context *context)
{
    const struct entry *option = context->options.directory.first[KEY_CHDIR];
    return option ? option->place->path : context->host.directory;
}

/* Chooses where the command starts, and refuses a place that the plan cannot read. */
static bool choose_directory(struct launch *launch, struct error *err)
{
    struct context *context = launch->context;
    const struct entry *line = launch->program ? launch->program->first[KEY_CHDIR] : NULL;
    if (!line)
        line = program_is_high(launch->program) ? context->policy.top.first[KEY_ROOT]
                                                : context->options.directory.first[KEY_CHDIR];
    if (!line && !context->host.directory)
        return FAIL(err, "the working directory no longer exists; change to one in the root %s, or use -C",
                    context->site.root);
    const struct resolved_path *place = line ? line->place : survey_path(context, context->host.directory);
    launch->vetted.directory = place;
    launch->start = place->path;
    if (line && !site_check_links(&context->site, line, STATUS_FAILED, err))
        return false;
    errno = place->error ? place->error : S_ISDIR(place->mode) ? 0 : ENOTDIR;
    if (errno)
        return FAIL_WITH(err, STATUS_FAILED, line ? &line->origin : NULL, "cannot start in %s: %m", place->written);
    struct verdict verdict = plan_judge(&launch->plan, place->path, ACCESS_READ);
    if (verdict.entry)
        return verdict.allowed || FAIL_AT(err, verdict.entry, "cannot start in %s, which this line hides", place->path);
    if (line)
        return FAIL_AT(err, line, "%s is outside the grants; choose a directory in the root %s, or add a 'read' line",
                       place->path, context->site.root);
    const char *state = !context->source.place ? "there is no " POLICY_NAME " here or above"
                        : !context->rootless
                            ? context->source.name
                            : arena_format(context->host.arena, "%s has no 'root = .' line", context->source.name);
    return FAIL(err,
                "the working directory %s is outside the grants (%s); run 'stile init' to give this project a "
                "policy, add '--root .' for this once, or start in the root %s with '-C .'",
                place->path, state, context->site.root);
}

bool launch_prepare(struct launch *launch, struct error *err)
{
    struct context *context = launch->context;
    const char *directory = caller_directory(context);
    return command_find(context, directory ? directory : context->site.root, &launch->command, err)
           && match_command(context->host.arena, &context->site, launch->command.words, launch->command.file,
                            &launch->program, err)
           && refuse_options(launch, err) && launch_plan(launch, err) && choose_directory(launch, err)
           && vet_command(&launch->command, &launch->quarters, &launch->plan, &launch->vetted, err);
}

static void describe(struct text *text, const char *label, const char *value)
{
    text_add(text, arena_format(text->arena, "  %-10s %s\n", label, text_visible(text->arena, value)));
}

const char *launch_describe(const struct launch *launch)
{
    const struct context *context = launch->context;
    struct arena *arena = context->host.arena;
    const struct section *program = launch->program;
    struct text text = {.arena = arena};
    struct text secrets = {.arena = arena};
    /* Escapes can make two argument lists look alike, so a digest of everything exact goes with them. */
    struct text exact = {.arena = arena};
    text_add(&exact, digest_bytes(arena, context->source.bytes));
    text_add(&exact, text_shell_words(arena, launch->command.words + 1));
    FOR_EACH_ENTRY (option, &context->options.keys)
        text_add(&exact, arena_format(arena, "\n%s=%s", option->origin.file, option->text));
    FOR_EACH (secret, program->first[KEY_SECRET]) {
        text_add(&secrets, secrets.length ? ", " : "");
        text_add(&secrets, secret->text);
    }
    describe(&text, "program", arena_format(arena, "%s (%s)", program->name, program->first[KEY_PATH]->place->written));
    describe(&text, "sha256", launch->vetted.digest);
    describe(&text, "arguments",
             launch->command.words[1] ? text_shell_words(arena, launch->command.words + 1) : "(none)");
    describe(&text, "secrets", secrets.length ? secrets.data : "(none)");
    describe(&text, "root", context->site.root);
    describe(&text, "directory", launch->start);
    describe(&text, "policy", context->source.place->path);
    describe(&text, "request", digest_bytes(arena, (struct bytes){exact.data, exact.length}));
    return text.data;
}
