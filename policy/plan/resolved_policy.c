#include "policy/plan/resolved_policy.h"

#include "policy/plan/script.h"

/* One of the lines that open a path to reading. */
struct reader {
    struct reader *next;
    const struct section *section;
    const struct entry *entry;
};

unsigned site_access(const struct resolved_policy *site, const struct entry *entry)
{
    switch (entry->place ? entry->key : KEY_COUNT) {
    case KEY_ROOT:
        return ACCESS_READ | ACCESS_EXEC | (section_number(&site->policy->top, KEY_READONLY, 0) ? 0U : ACCESS_WRITE);
    case KEY_READ:
        return ACCESS_READ;
    case KEY_EXEC:
        return ACCESS_READ | ACCESS_EXEC;
    case KEY_WRITE:
        return ACCESS_READ | ACCESS_EXEC | ACCESS_WRITE;
    case KEY_SOCKET:
        return ACCESS_SOCKET;
    default:
        return 0;
    }
}

void site_add_writable(struct arena *arena, struct resolved_policy *site, const struct entry *entry)
{
    const char *path = entry->place->path;
    if (!table_get(&site->writable, path))
        table_put(arena, &site->writable, path, entry);
    size_t length = strlen(path);
    while ((length = path_parent_length(path, length))
           && !table_store(arena, &site->above_writable, path, length, entry))
        continue;
}

void site_index(struct arena *arena, struct resolved_policy *site)
{
    FOR_EACH_SECTION (section, site->policy)
        FOR_EACH_ENTRY (entry, section)
            if (site_access(site, entry) & ACCESS_WRITE)
                site_add_writable(arena, site, entry);
}

static const struct entry *link_planter(const struct resolved_policy *site, const struct link *link)
{
    return path_find_cover(&site->writable, link->path, path_parent_length(link->path, strlen(link->path)));
}

const struct entry *site_writer(const struct resolved_policy *site, const struct resolved_path *place)
{
    const struct entry *writer = path_find_cover(&site->writable, place->path, strlen(place->path));
    for (const struct link *link = place->links; link && !writer; link = link->next)
        writer = link_planter(site, link);
    return writer;
}

bool site_is_interpreter(const struct resolved_policy *site, const struct resolved_path *place)
{
    /* A link to busybox is the applet of its own name, and one that a sandbox can bend says nothing. */
    const char *file = path_name(place->path);
    return script_is_interpreter(path_name(place->written))
           || (script_is_interpreter(file) && !strstr(file, "box") && !site_writer(site, place));
}

const struct link *site_escape(const struct resolved_policy *site, const struct resolved_path *place)
{
    FOR_EACH (link, place->links) {
        const struct entry *planter = link_planter(site, link);
        if (planter && !path_covers(planter->place->path, place->path))
            return link;
    }
    return NULL;
}

bool site_check_links(const struct resolved_policy *site, const struct entry *entry, enum status status,
                      struct error *err)
{
    const struct link *link = site_escape(site, entry->place);
    return !link
           || FAIL_WITH(err, status, &entry_source(entry)->origin,
                        "%s is a symlink that a sandbox could have planted, and it leads out of %s to %s; remove the "
                        "link, or name its target in the policy",
                        link->path, link_planter(site, link)->place->path, entry->place->path);
}

static bool review_hole(const struct resolved_policy *site, const struct entry *hole, struct error *err)
{
    /* Covering a link's target would leave the link free to be replaced. */
    FOR_EACH (link, hole->place->links)
        if (link_planter(site, link))
            return FAIL_AT(err, hole,
                           "cannot %s %s: %s is a symlink that a sandbox could have planted and could "
                           "replace; remove the link, or name its target",
                           key_row(hole->key)->name, hole->text, link->path);
    return true;
}

static bool review_grant(const struct resolved_policy *site, const struct entry *grant, struct error *err)
{
    const char *path = grant->place->path;
    unsigned access = site_access(site, grant);
    for (size_t i = 0; i < site->reserved_count; i++) {
        const struct reserved *reserved = &site->reserved[i];
        bool overlaps = path_covers(path, reserved->place->path) || path_covers(reserved->place->path, path);
        if (access & ACCESS_WRITE) {
            FOR_EACH (link, reserved->place->links)
                overlaps |= path_covers(path, link->path);
            if (overlaps)
                return FAIL_AT(err, entry_source(grant),
                               "%s would be writable, and with it stile's %s, %s; grant "
                               "something narrower",
                               path, reserved->what, reserved->place->path);
        } else if (overlaps && reserved->holds_secrets && site->policy->has_high_tier) {
            return FAIL_AT(err, entry_source(grant),
                           "%s would be readable, and with it stile's %s, %s, where "
                           "high-tier launches keep their files; grant something narrower, or set XDG_RUNTIME_DIR",
                           path, reserved->what, reserved->place->path);
        }
    }
    return true;
}

static bool review_entry(const struct resolved_policy *site, const struct entry *entry, struct error *err)
{
    if (entry->place && entry_is_hole(entry))
        return review_hole(site, entry, err);
    if (entry->place && entry->key == KEY_ENV_FILE && entry->place->links && site_writer(site, entry->place))
        FOR_EACH (hide, site->policy->top.first[KEY_HIDE])
            if (hide->place && path_covers(hide->place->path, entry->place->path))
                return FAIL_AT(err, entry,
                               "%s is a symlink that a sandbox could have planted, and it leads to the hidden %s; "
                               "remove the link, or name its target",
                               entry->text, hide->text);
    if (entry->place && (entry->key == KEY_ENV_FILE || entry->key == KEY_AUDIT))
        return site_check_links(site, entry, STATUS_FAILED, err);
    return !site_access(site, entry)
           || (site_check_links(site, entry, STATUS_FAILED, err) && review_grant(site, entry, err));
}

static bool review_section(const struct resolved_policy *site, const struct section *section, struct error *err)
{
    FOR_EACH_ENTRY (entry, section)
        if (!review_entry(site, entry, err))
            return false;
    return true;
}

/* Whether an `args` line fixes every word up to and including the one that says what to run. `own_operand` is for a
 * wrapper that takes one first, as timeout does. */
static bool fixes_first_operand(const struct words *words, bool own_operand)
{
    bool code = false; /* Something to run has come by, which is enough if the whole line is fixed. */
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const char *before = i ? words->items[i - 1] : "";
        if (!glob_is_literal(words->globs[i]) || text_equal(words->globs[i], "..."))
            return false;
        if (*word == '-' && !glob_list_match("--version --help", word))
            continue;
        if (glob_list_match("-c -[a-z]c -m -jar", before))
            return true;
        if (*before == '-' && !text_equal(before, "--")) {
            /* It may be the option's value, and then further options would still count. */
            code |= strpbrk(word, "/.") || glob_list_match("-e -[a-z]e -E -p -r --eval", before);
        } else if (!script_is_interpreter(path_name(word)) && !text_equal(word, "run")
                   && (!strchr(word, '=') || strchr(word, ' '))) {
            if (!own_operand)
                return true;
            own_operand = false;
        }
    }
    return code;
}

static bool review_program(const struct resolved_policy *site, const struct section *program, struct error *err)
{
    const struct entry *path = program->first[KEY_PATH];
    const char *file = path_name(path->place->path);
    if (!program_is_high(program) || !site_is_interpreter(site, path->place))
        return true;
    const struct entry *args = program->first[KEY_ARGS];
    while (args && fixes_first_operand(args->words, glob_list_match("timeout flock", file)))
        if (!(args = args->next))
            return true;
    return FAIL_AT(err, args ? args : path,
                   "%s runs whatever it is told, so a high-tier entry must fix its first "
                   "argument, the script or the code to run, in each 'args' line (after options, put '--' before it); "
                   "better, list the script itself",
                   path->text);
}

static struct table index_readers(struct arena *arena, const struct resolved_policy *site)
{
    struct table readers = {0};
    FOR_EACH_SECTION (section, site->policy) {
        FOR_EACH_ENTRY (entry, section) {
            if (site_access(site, entry) & ACCESS_READ || (entry->place && entry->key == KEY_ENV_FILE)) {
                struct reader *reader = NEW(arena, struct reader);
                *reader = (struct reader){table_put(arena, &readers, entry->place->path, reader), section, entry};
            }
        }
    }
    return readers;
}

/* Whether every command that has the grants of `section` also gets the secret. */
static bool all_get_secret(const struct policy *policy, const struct section *section, const struct section *secret)
{
    if (section->kind == IN_PROGRAM) {
        const struct entry *entry = table_get(&section->secrets, secret_variable(secret));
        return entry && text_equal(entry->text, secret->name);
    }
    if (section_number(&policy->top, KEY_UNLISTED, 0) != UNLISTED_REFUSE)
        return false;
    FOR_EACH (program, policy->programs)
        if (!all_get_secret(policy, program, secret))
            return false;
    return true;
}

static bool review_source(struct arena *arena, const struct resolved_policy *site, const struct table *readers,
                          const struct section *secret, const struct entry *source, struct error *err)
{
    const char *path = source->place->path;
    const struct entry *writer = site_writer(site, source->place);
    if (writer)
        return FAIL_AT(err, source,
                       "a sandbox could read or replace %s, a source of secret %s, since %s makes %s "
                       "writable; move it outside the grants ('hide' does not count)",
                       source->place->written, secret->name, origin_text(arena, &entry_source(writer)->origin),
                       writer->place->path);
    for (size_t length = strlen(path); length && source->key != KEY_COMMAND; length = path_parent_length(path, length))
        FOR_EACH (reader, (const struct reader *)table_find(readers, path, length))
            if (!all_get_secret(site->policy, reader->section, secret))
                return FAIL_AT(err, source,
                               "a command that does not get secret %s could read %s, since %s grants %s; "
                               "move it outside the grants ('hide' does not count)",
                               secret->name, path, origin_text(arena, &entry_source(reader->entry)->origin),
                               reader->entry->place->path);
    return true;
}

bool site_review(struct arena *arena, const struct resolved_policy *site, struct error *err)
{
    /* The baseline last: where both are at fault, the user can mend only a line of their own. */
    FOR_EACH_SECTION (section, site->policy)
        if (section != &site->policy->system && !review_section(site, section, err))
            return false;
    if (!review_section(site, &site->policy->system, err))
        return false;
    FOR_EACH (program, site->policy->programs)
        if (!review_program(site, program, err))
            return false;
    struct table readers = site->policy->secrets ? index_readers(arena, site) : (struct table){0};
    FOR_EACH (secret, site->policy->secrets)
        FOR_EACH_ENTRY (source, secret)
            if (source->place && !review_source(arena, site, &readers, secret, source, err))
                return false;
    return true;
}
