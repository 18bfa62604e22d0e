#include "launcher/prepare/load.h"

#include "launcher/store/stores.h"
#include "launcher/system/file.h"

#include <errno.h>

bool context_read(struct context *context, const char *file, struct error *err)
{
    const struct host *host = &context->host;
    return state_open(host, &context->state, err)
           && source_find(host, &context->state, file ? file : context->options.given[OPTION_POLICY], &context->source,
                          err)
           && source_read(host, &context->source, err)
           && trust_judge(host, &context->state, &context->source, &context->trust, err)
           /* A bent link may lead to any file of the user's, of which no parse error or difference may show a byte. */
           && (context->trust.level != TRUST_REDIRECTED || context->options.subcommand == SUBCOMMAND_TRUST
               || trust_require(&context->source, &context->trust, err));
}

static bool read_user_profile(void *opaque, const struct entry *use, const char **file, struct bytes *bytes,
                              struct error *err)
{
    struct context *context = opaque;
    struct arena *arena = context->host.arena;
    const char *directory = source_user_directory(&context->host);
    const struct resolved_path *place = NULL;
    for (int bare = 0; directory && bare <= 1 && (!place || place->error == ENOENT); bare++)
        place = resolve_open(
            arena, arena_format(arena, "%s/profiles/%s%s", directory, use->text, bare ? "" : ".policy"), O_RDONLY);
    if (!place || place->error == ENOENT)
        return true;
    CLOSING int handle = place->handle;
    errno = place->error ? place->error : EINVAL;
    if (!S_ISREG(place->mode) || !file_read(arena, handle, POLICY_FILE_MAX, bytes))
        return FAIL_AT(err, use, "cannot read the profile %s: %m", place->written);
    const char *foreign = resolved_foreign_part(arena, place, context->host.uid);
    if (foreign)
        return FAIL_AT(err, use, "others can change the profile %s, by way of %s; run 'chmod go-w' on that",
                       place->written, foreign);
    section_add(arena, &context->user_profiles, use)->place = place;
    *file = place->written;
    return true;
}

/* An option adds to a key that repeats, and overrides one that does not. */
static void apply_options(struct context *context)
{
    const struct section *options = &context->options.keys;
    struct section *top = &context->policy.top;
    FOR_EACH_ENTRY (option, options)
        if (!context->key_option && (option->key != KEY_ROOT || top->first[KEY_ROOT]))
            context->key_option = option;
    if (!options->entries)
        return;
    struct section merged = {.kind = top->kind, .origin = top->origin};
    FOR_EACH_ENTRY (entry, top)
        if (key_row(entry->key)->flags & REPEATS || !options->first[entry->key])
            section_add(context->host.arena, &merged, entry);
    FOR_EACH_ENTRY (option, options)
        section_add(context->host.arena, &merged, option);
    *top = merged;
}

bool context_parse(struct context *context, struct error *err)
{
    struct arena *arena = context->host.arena;
    struct policy *policy = &context->policy;
    context->profiles = (struct profile_loader){.arena = arena, .read = read_user_profile, .context = context};
    if (!policy_parse(arena, context->source.name, context->source.bytes, policy, err))
        return false;
    if (policy->secret_variables.count && !host_forbid_dumps(err)) /* Those are in memory already. */
        return false;
    apply_options(context);
    FOR_EACH_SECTION (section, policy)
        if (!profile_expand(&context->profiles, section, err))
            return false;
    return true;
}

static bool add_baseline(struct context *context, struct error *err)
{
    struct policy *policy = &context->policy;
    uid_t uid = context->user.switches ? context->user.uid : context->host.uid;
    bool network = false;
    FOR_EACH_SECTION (section, policy)
        network |= section_number(section, KEY_NETWORK, 0) || section->first[KEY_CONNECT] || section->first[KEY_LISTEN];
    return profile_add_built_in(&context->profiles, &policy->system, ".system", err)
           && profile_add_built_in(&context->profiles, &policy->system, uid ? ".system-user" : ".system-root", err)
           && (!network || profile_add_built_in(&context->profiles, &policy->system, ".system-network", err));
}

static bool add_default_root(struct context *context, struct error *err)
{
    struct arena *arena = context->host.arena;
    const char *base = host_base(&context->host, "XDG_DATA_HOME", ".local/share");
    if (!base)
        return FAIL(err, "%s names no root, and there is no HOME for the default one; add 'root = DIR', or use --root",
                    context->source.name);
    struct directory made;
    const char *path = path_join(arena, base, "stile/workspace");
    if (!directory_open(arena, resolve_path(arena, path)->path, S_IRWXU, &made))
        return FAIL(err, "cannot make the default root %s: %m; add 'root = DIR' to the policy, or use --root", path);
    directory_close(&made);
    section_add(arena, &context->policy.top,
                &(struct entry){.key = KEY_ROOT, .origin.file = "the default root", .text = path});
    return true;
}

/* `homes` says that private homes lie beneath the directory, which sandboxes do write. */
static void reserve(struct context *context, struct reserved reserved, bool homes)
{
    struct arena *arena = context->host.arena;
    if (!reserved.place)
        return;
    *PUSH(arena, context->site.reserved, context->site.reserved_count) = reserved;
    for (size_t i = 0; homes && i < 2; i++) {
        struct resolved_path *place = NEW(arena, struct resolved_path);
        struct entry *entry = NEW(arena, struct entry);
        place->path = place->written = path_join(arena, reserved.place->path, i ? "tmp" : "home");
        *entry = (struct entry){.origin.file = i ? "the private TMPDIR" : "the private HOME", .place = place};
        site_add_writable(arena, &context->site, entry);
    }
}

static bool choose_stores(struct context *context, struct error *err)
{
    const struct host *host = &context->host;
    const struct user *user = &context->user;
    const char *user_directory = source_user_directory(host);
    context->shared.directory.handle = -1;
    /* `stile approve` must arrive at the same directory without knowing the policy. */
    if (!runtime_choose(host, &context->state, &context->runtime)
        && !runtime_open_shared(host, host->uid, context->policy.confirms ? NULL : &context->site, &context->runtime,
                                err))
        return false;
    if (user->switches) {
        if (!user_act(user, true))
            return FAIL_AT(err, context->policy.top.first[KEY_USER],
                           "cannot become uid %u: %m; that needs the "
                           "capabilities SETUID and SETGID",
                           user->uid);
        bool opened = runtime_open_shared(host, user->uid, &context->site, &context->shared, err);
        if (!user_act(user, false) || !opened)
            return opened && FAIL(err, "cannot become root again: %m");
    }
    reserve(context, (struct reserved){resolve_path(host->arena, SYSTEM_POLICIES), "policy directory", false}, false);
    if (user_directory)
        reserve(context, (struct reserved){resolve_path(host->arena, user_directory), "policy directory", false},
                false);
    reserve(context, (struct reserved){context->state.place, "state directory", false}, true);
    reserve(context, (struct reserved){context->runtime.place, "runtime directory", true}, context->state.error);
    reserve(context, (struct reserved){context->shared.place, "runtime directory", true}, true);
    return true;
}

bool context_survey(struct context *context, struct error *err)
{
    struct arena *arena = context->host.arena;
    struct policy *policy = &context->policy;
    const struct entry *user = policy->top.first[KEY_USER];
    context->site = (struct resolved_policy){.policy = policy};
    context->rootless = !policy->top.first[KEY_ROOT];
    if (context->host.home)
        context->site.home = resolve_path(arena, context->host.home)->path;
    if ((user && context->host.uid == 0 && !user_find(arena, user, &context->user, err))
        || (context->rootless && !add_default_root(context, err)) || !add_baseline(context, err)
        || !survey_section(context, &policy->top, err)) /* First, as the root anchors the other sections' paths. */
        return false;
    FOR_EACH_SECTION (section, policy)
        if (section != &policy->top && !survey_section(context, section, err))
            return false;
    if (!survey_section(context, &context->options.directory, err))
        return false;
    site_index(arena, &context->site);
    if (!choose_stores(context, err) || !site_review(arena, &context->site, err))
        return false;
    FOR_EACH_ENTRY (profile, &context->user_profiles)
        if (site_writer(&context->site, profile->place))
            return FAIL_AT(err, profile, "a sandbox could rewrite the profile %s, which lies at %s",
                           profile->place->written, profile->place->path);
    context->reviewed = true;
    return true;
}

bool context_load(struct context *context, struct error *err)
{
    /* Parsing touches nothing, and "line 3 is wrong" helps more than "not trusted" where both are true. */
    return context_read(context, NULL, err) && context_parse(context, err)
           && trust_require(&context->source, &context->trust, err) && context_survey(context, err);
}

const char *context_where_to_add(const struct context *context, const struct section *program)
{
    const char *name = context->source.name;
    if (!context->source.place)
        return "in a policy ('stile init' writes one)";
    if (program)
        return arena_format(context->host.arena, "in [program %s] of %s", program->name, name);
    bool sections = context->policy.programs || context->policy.secrets;
    return arena_format(context->host.arena, "in %s%s", name, sections ? " above the first [section]" : "");
}
