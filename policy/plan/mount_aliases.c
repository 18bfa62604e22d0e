#include "policy/plan/mount_aliases.h"

#include <stdlib.h>
#include <sys/stat.h>

struct mount {
    struct mount *next;
    const char *device;
    const char *source; /* The directory of the filesystem that it shows. */
    const char *point;
};

/* Takes the next field of a line of mountinfo, in which a blank or a backslash is written as \OOO. */
static const char *take_field(char **line)
{
    char *field = *line ? strsep(line, " ") : NULL;
    for (char *at = field; at && (at = strchr(at, '\\')) && strlen(at) >= 4; at++) {
        *at = (char)strtol((char[]){at[1], at[2], at[3], 0}, NULL, 8);
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
    return field ? field : "";
}

static struct mount *parse_mounts(struct arena *arena, struct bytes table)
{
    struct mount *mounts = NULL;
    while (table.length) {
        struct bytes bytes = bytes_take_line(&table);
        char *line = arena_copy(arena, bytes.data, bytes.length);
        struct mount *mount = NEW(arena, struct mount);
        for (int field = 0; field < 3; field++)
            mount->device = take_field(&line);
        mount->source = take_field(&line);
        mount->point = take_field(&line);
        mount->next = mounts;
        mounts = mount;
    }
    return mounts;
}

static bool is_same_file(const struct resolved_path *a, const struct resolved_path *b)
{
    return !a->error && !b->error && a->device == b->device && a->inode == b->inode;
}

/* The directories are compared too, since the file may have been replaced between the two lookups. */
static bool is_alias(struct arena *arena, const struct machine *machine, const struct resolved_path *hole,
                     const struct resolved_path *other)
{
    if (other->error || text_equal(other->path, hole->path))
        return false;
    return is_same_file(other, hole)
           || (text_equal(path_name(other->path), path_name(hole->path))
               && is_same_file(machine->describe(arena, path_parent(arena, other->path)),
                               machine->describe(arena, path_parent(arena, hole->path))));
}

static void add_aliases(struct arena *arena, const struct machine *machine, const struct mount *mounts,
                        struct grant hole, struct grant **holes, size_t *count)
{
    const struct resolved_path *path = hole.path;
    FOR_EACH (own, mounts) {
        if (!path_covers(own->point, path->path))
            continue;
        const char *inner = path_join(arena, own->source, path_beneath(own->point, path->path));
        FOR_EACH (other, mounts) {
            if (other == own || !text_equal(other->device, own->device) || !path_covers(other->source, inner))
                continue;
            hole.path = machine->describe(arena, path_join(arena, other->point, path_beneath(other->source, inner)));
            if (is_alias(arena, machine, path, hole.path))
                *PUSH(arena, *holes, *count) = hole;
        }
    }
}

bool mount_aliases_add(struct arena *arena, const struct machine *machine, struct grant **holes, size_t *count,
                       struct error *err)
{
    struct bytes table;
    if (!*count)
        return true;
    if (!machine->read_mounts(arena, &table))
        return FAIL_AT(err, (*holes)->entry, "cannot read /proc/self/mountinfo, to find other mounts of %s: %m",
                       (*holes)->entry->text);
    const struct mount *mounts = parse_mounts(arena, table);
    for (size_t i = 0, named = *count; i < named; i++) {
        const struct grant hole = (*holes)[i];
        if (S_ISREG(hole.path->mode) && hole.path->name_count > 1)
            return FAIL_AT(err, hole.entry,
                           "%s has other hard links, which this line would leave open; replace it with a copy",
                           hole.path->path);
        if (!hole.path->error)
            add_aliases(arena, machine, mounts, hole, holes, count);
    }
    return true;
}
