#include "world.h"

#include <errno.h>
#include <sys/stat.h>

static char **links;
static size_t link_count;

void world_links(char *const *pairs)
{
    for (link_count = 0; *pairs; pairs++)
        *PUSH(arena, links, link_count) = *pairs;
}

const struct resolved_path *place_at(const char *path)
{
    struct resolved_path *place = NEW(arena, struct resolved_path);
    struct link **next = &place->links;
    place->written = path;
    for (size_t i = 0; i < link_count; i += 2) {
        if (path_covers(links[i], path)) {
            *next = NEW(arena, struct link);
            **next = (struct link){.path = links[i], .spelling = path};
            next = &(*next)->next;
            path = path_join(arena, links[i + 1], path_beneath(links[i], path));
        }
    }
    const char *name = path_name(path);
    place->path = path;
    place->handle = -1;
    place->error = text_equal(name, "absent") ? ENOENT : text_equal(name, "locked") ? EACCES : 0;
    place->mode = text_equal(name, "file") ? S_IFREG : S_IFDIR;
    return place;
}

static void look_up(struct entry *entry)
{
    const char *path = entry->key == KEY_COMMAND ? entry->words->items[0] : entry->text;
    if (*path == '~')
        path = arena_format(arena, "/home/u%s", path + 1);
    entry->place = place_at(path_normalize(arena, "/work", path));
}

struct resolved_policy *site_of(const char *source)
{
    struct policy *policy = parsed(source);
    struct profile_loader loader = {.arena = arena};
    if (!policy->top.first[KEY_ROOT])
        section_add(arena, &policy->top, &(struct entry){.key = KEY_ROOT, .origin.file = "root", .text = "/work"});
    section_add(arena, &policy->system, &(struct entry){.key = KEY_EXEC, .origin.file = "system", .text = "/usr"});
    FOR_EACH_SECTION (section, policy) {
        assert_ok(profile_expand(&loader, section, &err));
        FOR_EACH_ENTRY (entry, section)
            if (key_row(entry->key)->kind == VALUE_PATH ? !entry->number : entry->key == KEY_COMMAND)
                look_up(entry);
    }
    struct resolved_policy *site = NEW(arena, struct resolved_policy);
    *site =
        (struct resolved_policy){.policy = policy, .root = policy->top.first[KEY_ROOT]->place->path, .home = "/home/u"};
    *PUSH(arena, site->reserved, site->reserved_count) =
        (struct reserved){place_at("/var/stile"), "state directory", false};
    *PUSH(arena, site->reserved, site->reserved_count) =
        (struct reserved){place_at("/run/stile"), "runtime directory", true};
    site_index(arena, site);
    return site;
}

bool decide(const char *source, struct facts facts, struct plan *plan)
{
    static char *const empty[] = {NULL};
    const struct resolved_policy *site = site_of(source);
    facts.abi = facts.abi ? facts.abi : ABI_NEWEST;
    facts.environment = facts.environment ? facts.environment : empty;
    facts.program = site->policy->programs;
    facts.home = place_at("/private/home");
    facts.temporary = place_at("/private/tmp");
    return plan_decide(arena, site, &facts, plan ? plan : NEW(arena, struct plan), &err);
}

struct plan *plan_of(const char *source, struct facts facts)
{
    struct plan *plan = NEW(arena, struct plan);
    assert_ok(decide(source, facts, plan));
    return plan;
}
