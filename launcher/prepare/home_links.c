/*
 * The sandbox can write the private HOME, so nothing here follows a link. HOME.links lies beside it, out of the
 * sandbox's reach, and lists the links of the last launch. A link whose grant is gone must be removed, because it would
 * turn a harmless ENOENT into a fatal EACCES.
 */
#include "launcher/prepare/home_links.h"

#include "launcher/system/file.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_PATIENCE = 5000, LIST_MAX = 64 << 20 };

struct linker {
    struct arena *arena;
    struct directory home;
    const char *real_home;
};

/* The grant's path below the real home, or NULL if it gets no link. */
static const char *link_name(const struct plan *plan, const struct grant *rule)
{
    const char *home = plan->resolved->home;
    const char *path = rule->path->written;
    if (plan->isolation.home || grant_has_no_line(rule) || rule->split || !path_covers(home, path)
        || !*path_beneath(home, path))
        return NULL;
    /* What another sandbox can write must not turn up as a dotfile of a high-tier program that did not ask for it. */
    if (program_is_high(plan->program) && !rule->program && resolved_writer(plan->resolved, rule->path))
        return NULL;
    return path_beneath(home, path);
}

/* The names to link, each ended by a NUL, less those that another one's link already shows. */
static struct bytes wanted_links(struct arena *arena, const struct plan *plan, struct table *wanted)
{
    struct text list = {.arena = arena};
    struct table all = {0};
    for (size_t i = 0; i < plan->rule_count; i++) {
        const char *name = link_name(plan, &plan->rules[i]);
        if (name)
            table_put(arena, &all, name, name);
    }
    for (size_t i = 0; all.count && i < plan->rule_count; i++) {
        const char *name = link_name(plan, &plan->rules[i]);
        if (name && !path_find_cover(&all, name, path_parent_length(name, strlen(name)))
            && !table_put(arena, wanted, name, name))
            text_add_bytes(&list, name, strlen(name) + 1);
    }
    return (struct bytes){list.data, list.length};
}

static bool has_link(const struct linker *linker, const char *name, bool remove)
{
    const char *above = path_parent(linker->arena, name);
    CLOSING int opened = *above ? handle_open(linker->home.handle, above, O_PATH | O_DIRECTORY, 0) : -1;
    struct directory parent = {*above ? opened : linker->home.handle, above};
    const char *target = parent.handle < 0 ? NULL : directory_read_link(linker->arena, &parent, path_name(name));
    return target && text_equal(target, path_join(linker->arena, linker->real_home, name))
           && (!remove || directory_remove(&parent, path_name(name)));
}

/* Frees `name`. What a command stored there is renamed, not lost. */
static void make_way(struct arena *arena, const struct directory *parent, const char *name)
{
    struct stat status;
    char id[9];
    if (!directory_status(parent, name, &status)
        || ((S_ISLNK(status.st_mode) || S_ISDIR(status.st_mode) || !status.st_size) && directory_remove(parent, name)))
        return;
    if (directory_random_name(id, sizeof id - 1))
        directory_rename(parent, name, parent, arena_format(arena, "%.200s.stile-%s", name, id), false);
}

static void add_link(const struct linker *linker, const struct directory *parent, const char *name, const char *rest)
{
    struct arena *arena = linker->arena;
    const char *first = arena_copy(arena, rest, strcspn(rest, "/"));
    struct directory child;
    struct stat status;
    if (fstat(parent->handle, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        directory_reclaim(parent);
    if (!rest[strlen(first)]) {
        make_way(arena, parent, first);
        (void)!directory_make_link(parent, first, path_join(arena, linker->real_home, name));
        return;
    }
    if (!directory_enter(arena, parent, first, S_IRWXU, &child)) {
        make_way(arena, parent, first);
        if (!directory_enter(arena, parent, first, S_IRWXU, &child))
            return;
    }
    add_link(linker, &child, name, rest + strlen(first) + 1);
    directory_close(&child);
}

static bool links_are_there(const struct linker *linker, struct bytes list, bool add)
{
    for (size_t at = 0; at < list.length; at += strlen(list.data + at) + 1) {
        if (has_link(linker, list.data + at, false))
            continue;
        if (!add)
            return false;
        add_link(linker, &linker->home, list.data + at, list.data + at);
    }
    return true;
}

static void update_lasting(const struct linker *linker, const struct table *wanted, struct bytes list)
{
    const char *path = arena_format(linker->arena, "%s.links", linker->home.path);
    CLOSING int handle = handle_open(AT_FDCWD, path, O_RDWR | (list.length ? O_CREAT : 0), list.length ? 0600 : 0);
    struct bytes last = {0};
    if (handle < 0 || !file_read(linker->arena, handle, LIST_MAX, &last)
        || (bytes_equal(last, list) && links_are_there(linker, list, false)))
        return;
    if (!file_lock(handle, LOCK_EX, LOCK_PATIENCE) || lseek(handle, 0, SEEK_SET) != 0
        || !file_read(linker->arena, handle, LIST_MAX, &last))
        return;
    for (size_t at = 0; at < last.length; at += strlen(last.data + at) + 1)
        if (!table_get(wanted, last.data + at))
            has_link(linker, last.data + at, true);
    /* The list first, so that a crash leaves no link that it does not name. */
    if (pwrite(handle, list.length ? list.data : "", list.length, 0) == (ssize_t)list.length
        && ftruncate(handle, (off_t)list.length) == 0)
        links_are_there(linker, list, true);
}

void home_links_update(struct arena *arena, const struct plan *plan, const struct resolved_path *home)
{
    const char *real_home = plan->resolved->home;
    if (!real_home || !real_home[1])
        return;
    struct table wanted = {0};
    struct bytes list = wanted_links(arena, plan, &wanted);
    CLOSING int opened = home->handle < 0 && list.length ? resolved_reopen(home, O_PATH) : -1;
    struct linker linker = {arena, {home->handle < 0 ? opened : home->handle, home->path}, real_home};
    if (program_is_high(plan->program))
        links_are_there(&linker, list, true);
    else
        update_lasting(&linker, &wanted, list);
}
