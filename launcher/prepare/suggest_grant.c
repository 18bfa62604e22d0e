#include "launcher/prepare/suggest_grant.h"

#include "policy/plan/suggest.h"

void offer_prepare(struct context *context)
{
    struct arena *arena = context->host.arena;
    struct resolved_policy *site = &context->site;
    if (site->credential_count || !site->home)
        return;
    for (const char *const *name = suggest_credentials_in_home(); *name; name++)
        *PUSH(arena, site->credentials, site->credential_count) =
            resolve_path(arena, path_join(arena, site->home, *name))->path;
}

/* A profile's lines with their places, as far as they can be looked up. */
static const struct section *surveyed_profile(struct context *context, const char *name)
{
    struct section *section = table_get(&context->surveyed_profiles, name);
    struct error ignored;
    if (!section) {
        section = NEW(context->host.arena, struct section);
        table_put(context->host.arena, &context->surveyed_profiles, name, section);
        (void)!(profile_add_built_in(&context->profiles, section, name, &ignored)
                && survey_section(context, section, &ignored));
    }
    return section;
}

static const char *profile_line(struct context *context, const char *path, enum access access)
{
    for (const struct built_in_profile *profile = built_in_profiles; profile->name; profile++) {
        if (text_starts(profile->name, ".system"))
            continue;
        FOR_EACH_ENTRY (entry, surveyed_profile(context, profile->name)) {
            if (entry->origin.file == profile->file && site_access(&context->site, entry) & access
                && path_covers(entry->place->path, path))
                return *profile->name == '.'
                           ? suggest_line(context->host.arena, &context->site, entry->place->path, access)
                           : value_line(context->host.arena, "use", profile->name);
        }
    }
    return NULL;
}

struct offer offer_for(struct context *context, const struct section *program, const char *path, enum access access)
{
    const struct resolved_policy *site = &context->site;
    offer_prepare(context);
    struct offer offer = {profile_line(context, path, access), NULL};
    if (offer.line)
        return offer;
    offer.line = suggest_line(context->host.arena, site, path, access);
    enum risk risk = suggest_risk(site, path, access);
    if (risk == RISK_CREDENTIALS)
        offer.warning = "this line would expose credentials";
    else if (risk == RISK_ESCAPE)
        offer.warning = "this line would let a sandbox change what runs outside the fence";
    else if (access == ACCESS_WRITE && path_covers(path, site->root)
             && section_number(&site->policy->top, KEY_READONLY, 0))
        offer.warning = "this line would undo 'readonly'";
    else if (access == ACCESS_EXEC && program_is_high(program)
             && site_writer(site, &(struct resolved_path){.path = path}))
        offer.warning = "a sandbox can write this, and it would get the secrets; pin it with a 'with' line instead";
    return offer;
}

const char *offer_text(struct arena *arena, struct offer offer)
{
    return offer.warning ? arena_format(arena, "%s   # WARNING: %s", offer.line, offer.warning) : offer.line;
}
