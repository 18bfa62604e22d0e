/*
 * A directory may be mounted twice, as with ostree's /sysroot or WSL's /mnt/wslg/distro. Landlock's rules are on inodes
 * and so reach every mount of it, while a hole's cover lies on one. So each other way to a hole is a hole too.
 */
#include "launcher/sandbox/sandbox.h"
#include "launcher/system/file.h"

#include <stdlib.h>

enum { MOUNT_TABLE_MAX = 256 << 20 };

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

static void add_aliases(struct arena *arena, struct plan *plan, const struct mount *mounts, const struct entry *hole)
{
    const struct resolved_path *place = hole->place;
    FOR_EACH (own, mounts) {
        if (!path_covers(own->point, place->path))
            continue;
        const char *inner = path_join(arena, own->source, path_beneath(own->point, place->path));
        FOR_EACH (other, mounts) {
            if (other == own || !text_equal(other->device, own->device) || !path_covers(other->source, inner))
                continue;
            const struct resolved_path *alias =
                resolve_path(arena, path_join(arena, other->point, path_beneath(other->source, inner)));
            if (!alias->error && alias->device == place->device && alias->inode == place->inode
                && !text_equal(alias->path, place->path)) {
                struct entry *copy = NEW(arena, struct entry);
                *copy = *hole;
                copy->place = alias;
                *PUSH(arena, plan->holes, plan->hole_count) = copy;
            }
        }
    }
}

static bool check_single_name(const struct entry *hole, struct error *err)
{
    struct stat status = {0};
    CLOSING int handle = S_ISREG(hole->place->mode) ? resolved_reopen(hole->place, O_PATH) : -1;
    if (S_ISREG(hole->place->mode) && (handle < 0 || fstat(handle, &status) != 0))
        return FAIL_AT(err, hole, "cannot examine %s: %m", hole->place->path);
    return status.st_nlink <= 1
           || FAIL_AT(err, hole, "%s has other hard links, which this line would leave open; replace it with a copy",
                      hole->place->path);
}

bool aliases_add_holes(struct arena *arena, struct plan *plan, struct error *err)
{
    struct bytes table;
    if (!plan->hole_count)
        return true;
    if (!file_read_path(arena, "/proc/self/mountinfo", MOUNT_TABLE_MAX, &table))
        return FAIL_AT(err, plan->holes[0], "cannot read /proc/self/mountinfo, to find other mounts of %s: %m",
                       plan->holes[0]->text);
    const struct mount *mounts = parse_mounts(arena, table);
    for (size_t i = 0, count = plan->hole_count; i < count; i++) {
        if (!check_single_name(plan->holes[i], err))
            return false;
        if (!plan->holes[i]->place->error)
            add_aliases(arena, plan, mounts, plan->holes[i]);
    }
    return true;
}
