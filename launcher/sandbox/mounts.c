/*
 * Landlock can neither cut a hole in a grant nor stop chmod, but a mount namespace can. In it everything is read-only
 * but the writable grants, a protected path is a read-only mount on itself, and a hidden path is covered.
 */
#include "launcher/sandbox/steps.h"
#include "launcher/system/mount.h"
#include "launcher/system/resolve.h"

#include <errno.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum { COVER_ATTEMPTS = 100 };

static bool raise_loopback(void)
{
    CLOSING int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    return handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &request) == 0;
}

static bool keep_only_grants_writable(struct arena *arena, const struct plan *plan, struct table *writable)
{
    /* A device needs no mount of its own, since it can be written on a read-only one. */
    for (const struct grant *rule = plan->rules; rule < plan->rules + plan->rule_count; rule++)
        if (rule->access & ACCESS_WRITE && (S_ISDIR(rule->path->mode) || S_ISREG(rule->path->mode)))
            table_put(arena, writable, rule->path->path, rule);
    int *trees = arena_allocate(arena, plan->rule_count * sizeof *trees);
    for (size_t i = 0; i < plan->rule_count; i++) {
        /* Only the outermost trees become mounts, because a rename cannot cross from one mount to another. */
        const struct resolved_path *path = plan->rules[i].path;
        trees[i] = -1;
        if (table_get(writable, path->path) != &plan->rules[i]
            || path_find_cover(writable, path->path, path_parent_length(path->path, strlen(path->path))))
            continue;
        CLOSING int handle = resolved_reopen(path, O_PATH);
        trees[i] = mount_clone(handle);
        if (trees[i] < 0 && !resolved_was_not_made(path))
            return false;
    }
    CLOSING int top = path_open("/", O_PATH);
    if (!mount_restrict(top, MOUNT_READ_ONLY))
        return false;
    for (size_t i = 0; i < plan->rule_count; i++) {
        CLOSING int tree = trees[i];
        CLOSING int target = tree < 0 ? -1 : resolved_reopen(plan->rules[i].path, O_PATH);
        if (tree >= 0 && !mount_attach(tree, target))
            return false;
    }
    return true;
}

/* A mount point cannot be renamed or removed, so each directory between a writable grant and a hole becomes one. */
static bool anchor_parents(struct arena *arena, const struct table *writable, struct table *anchored, const char *path)
{
    const char *parent = path_parent(arena, path);
    if (!path_find_cover(writable, parent, path_parent_length(parent, strlen(parent))) || table_get(anchored, parent))
        return true;
    table_put(arena, anchored, parent, parent);
    if (!anchor_parents(arena, writable, anchored, parent))
        return false;
    CLOSING int directory = path_open(parent, O_PATH);
    CLOSING int tree = mount_clone(directory);
    return mount_attach(tree, directory);
}

/* An empty directory that nobody may enter, or a device on a mount that forbids devices: both give EACCES. */
static int make_cover(bool directory)
{
    if (directory)
        return mount_new("tmpfs", (const char *const[]){"mode", "0", NULL});
    CLOSING int device = path_open("/dev/null", O_PATH);
    return mount_clone(device);
}

static bool cover(const struct grant *hole, int target)
{
    bool hide = hole->entry->key == KEY_HIDE;
    CLOSING int tree = hide ? make_cover(S_ISDIR(hole->path->mode)) : mount_clone(target);
    return mount_restrict(tree, MOUNT_READ_ONLY | (hide ? MOUNT_NO_DEVICES : 0U)) && mount_attach(tree, target);
}

/* git and editors replace a file at any moment, so a file is covered by its path. A directory must be the same one. */
static bool cut_hole(const struct grant *hole)
{
    const struct resolved_path *path = hole->path;
    for (int attempt = 0; attempt < COVER_ATTEMPTS; attempt++) {
        CLOSING int target = S_ISDIR(path->mode) ? resolved_reopen(path, O_PATH) : path_open(path->path, O_PATH);
        if (target >= 0 && cover(hole, target))
            return true;
        if (target < 0 || errno != ENOENT) /* The kernel refuses to mount on a file that has just lost its name. */
            break;
    }
    return false;
}

static bool cut_holes(struct arena *arena, const struct plan *plan, const struct table *writable, struct error *err)
{
    const struct grant *end = plan->holes + plan->hole_count;
    struct table anchored = {0};
    struct table hidden = {0};
    for (const struct grant *hole = plan->holes; hole < end; hole++)
        if (!hole->path->error && !anchor_parents(arena, writable, &anchored, hole->path->path))
            return FAIL_AT(err, hole->entry, "cannot fix the directories above %s in place: %m", hole->path->path);
    for (const struct grant *hole = plan->holes; hole < end; hole++) {
        const char *path = hole->path->path;
        if (hole->path->error || path_find_cover(&hidden, path, strlen(path)))
            continue;
        if (!cut_hole(hole))
            return FAIL_AT(err, hole->entry, "cannot %s %s: %m", key_row(hole->entry->key)->name, path);
        if (hole->entry->key == KEY_HIDE)
            table_put(arena, &hidden, path, hole);
    }
    return true;
}

bool mounts_arrange(struct arena *arena, const struct plan *plan, struct error *err)
{
    const struct entry *cause = plan->needs_namespace;
    bool local = plan->network.mode == NETWORK_LOCAL;
    struct table writable = {0};
    if (!cause)
        return true;
    if (!namespaces_enter(arena, local ? CLONE_NEWNET : 0))
        return FAIL_AT(err, cause,
                       "'%s = %s' needs a mount namespace, which this machine does not allow here (%m); "
                       "allow user namespaces for stile, as NAMESPACES in stile-security(7) shows, or remove the "
                       "protect, hide, 'require = metadata' and 'network = local' lines",
                       key_row(cause->key)->name, cause->text);
    if (local && !raise_loopback())
        return FAIL_AT(err, plan->network.entry,
                       "cannot bring up the sandbox's own loopback: %m; as root that needs the capability NET_ADMIN");
    if (!keep_only_grants_writable(arena, plan, &writable))
        return FAIL_AT(err, cause, "cannot make all but the writable grants read-only in the namespace: %m%s",
                       errno == EMFILE ? "; each takes a descriptor, so grant fewer trees or raise 'ulimit -n'" : "");
    return cut_holes(arena, plan, &writable, err);
}
