/*
 * Landlock cannot cut a hole in a grant, nor stop chmod. A mount namespace can: all is read-only but the writable
 * grants, a protected path is a read-only mount on itself, and a hidden one is covered. Every mount goes by handle.
 */
#include "launcher/sandbox/sandbox.h"
#include "launcher/system/file.h"

#include <errno.h>
#include <linux/mount.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool write_setting(struct arena *arena, const char *name, const char *text)
{
    CLOSING int handle = resolve_open(arena, path_join(arena, "/proc/self", name), O_WRONLY)->handle;
    return handle >= 0 && file_write(handle, (struct bytes){text, strlen(text)});
}

static bool unshare_namespaces(struct arena *arena, int flags)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (unshare(flags) == 0)
        return true;
    /* The files in /proc of a process that cannot dump belong to root. */
    return errno == EPERM && unshare(flags | CLONE_NEWUSER) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0
           && write_setting(arena, "setgroups", "deny")
           && write_setting(arena, "uid_map", arena_format(arena, "%u %u 1", uid, uid))
           && write_setting(arena, "gid_map", arena_format(arena, "%u %u 1", gid, gid))
           && prctl(PR_SET_DUMPABLE, 0) == 0;
}

static bool raise_loopback(void)
{
    CLOSING int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    return handle >= 0 && ioctl(handle, SIOCSIFFLAGS, &request) == 0;
}

static bool set_attributes(int tree, struct mount_attr attributes)
{
    return tree >= 0
           && syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof attributes) == 0;
}

/* A detached copy of the mounts at `place`, as they are now. */
static int clone_tree(const struct resolved_path *place)
{
    CLOSING int handle = resolved_reopen(place, O_PATH);
    return handle < 0 ? -1
                      : (int)syscall(SYS_open_tree, handle, "",
                                     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
}

static bool attach(int tree, const struct resolved_path *place)
{
    CLOSING int target = tree < 0 ? -1 : resolved_reopen(place, O_PATH);
    return target >= 0
           && syscall(SYS_move_mount, tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

static bool keep_only_grants_writable(struct arena *arena, const struct plan *plan, int top, struct table *writable)
{
    int *trees = arena_allocate(arena, plan->rule_count * sizeof *trees);
    for (size_t i = 0; i < plan->rule_count; i++) {
        /* A device can be written on a read-only mount, and a kept descriptor has its own mount. */
        const struct rule *rule = &plan->rules[i];
        bool exists = rule->place->inode; /* A dry run only names the private directories. */
        if (exists && rule->access & ACCESS_WRITE
            && (S_ISDIR(rule->place->mode) || (S_ISREG(rule->place->mode) && rule->entry->key != KEY_COUNT)))
            table_put(arena, writable, rule->place->path, rule);
    }
    for (size_t i = 0; i < plan->rule_count; i++) {
        /* Only the outermost: a rename cannot cross from one mount to another. */
        const char *path = plan->rules[i].place->path;
        bool outermost = table_get(writable, path) == &plan->rules[i]
                         && !path_find_cover(writable, path, path_parent_length(path, strlen(path)));
        trees[i] = outermost ? clone_tree(plan->rules[i].place) : -1;
        if (outermost && trees[i] < 0)
            return false;
    }
    bool done = set_attributes(top, (struct mount_attr){.attr_set = MOUNT_ATTR_RDONLY});
    for (size_t i = 0; i < plan->rule_count; i++) {
        done = done && (trees[i] < 0 || attach(trees[i], plan->rules[i].place));
        handle_close(&trees[i]);
    }
    return done;
}

/* A mount point cannot be renamed or removed, so each directory between a writable grant and a hole becomes one. */
static bool anchor_parents(struct arena *arena, const struct table *writable, struct table *anchored, const char *path)
{
    const char *parent = path_parent(arena, path);
    if (!path_find_cover(writable, parent, path_parent_length(parent, strlen(parent)))
        || table_put(arena, anchored, parent, parent))
        return true;
    if (!anchor_parents(arena, writable, anchored, parent))
        return false;
    const struct resolved_path *place = resolve_path(arena, parent);
    CLOSING int tree = clone_tree(place);
    return attach(tree, place);
}

/* An empty directory that nobody may enter, or a device on a mount that forbids devices: both give EACCES. */
static int make_cover(struct arena *arena, bool directory)
{
    if (!directory)
        return clone_tree(resolve_path(arena, "/dev/null"));
    CLOSING int filesystem = (int)syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC);
    if (filesystem < 0 || syscall(SYS_fsconfig, filesystem, FSCONFIG_SET_STRING, "mode", "0", 0) != 0
        || syscall(SYS_fsconfig, filesystem, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, filesystem, FSMOUNT_CLOEXEC, 0);
}

static bool cut_hole(struct arena *arena, const struct entry *hole)
{
    bool hide = hole->key == KEY_HIDE;
    CLOSING int tree = hide ? make_cover(arena, S_ISDIR(hole->place->mode)) : clone_tree(hole->place);
    return set_attributes(tree, (struct mount_attr){.attr_set = MOUNT_ATTR_RDONLY | (hide ? MOUNT_ATTR_NODEV : 0U)})
           && attach(tree, hole->place);
}

static bool cut_holes(struct arena *arena, const struct plan *plan, const struct table *writable, struct error *err)
{
    struct table anchored = {0};
    struct table hidden = {0};
    for (size_t i = 0; i < plan->hole_count; i++) {
        const struct entry *hole = plan->holes[i];
        if (!hole->place->error && !anchor_parents(arena, writable, &anchored, hole->place->path))
            return FAIL_AT(err, hole, "cannot fix the directories above %s in place: %m", hole->place->path);
    }
    for (size_t i = 0; i < plan->hole_count; i++) {
        const struct entry *hole = plan->holes[i];
        const char *path = hole->place->path;
        if (hole->place->error || path_find_cover(&hidden, path, strlen(path)))
            continue;
        if (!cut_hole(arena, hole))
            return FAIL_AT(err, hole, "cannot %s %s: %m", key_row(hole->key)->name, path);
        if (hole->key == KEY_HIDE)
            table_put(arena, &hidden, path, hole);
    }
    return true;
}

bool mounts_enter(struct arena *arena, const struct plan *plan, struct error *err)
{
    const struct entry *cause = plan->needs_namespace;
    bool local = plan->network == NETWORK_LOCAL;
    struct table writable = {0};
    if (!cause)
        return true;
    /* Ubuntu's AppArmor lets unshare succeed and denies the capabilities afterwards, so the first mount counts too. */
    CLOSING int top = unshare_namespaces(arena, CLONE_NEWNS | (local ? CLONE_NEWNET : 0)) ? path_open("/", O_PATH) : -1;
    if (!set_attributes(top, (struct mount_attr){.propagation = MS_PRIVATE}))
        return FAIL_AT(err, cause,
                       "'%s = %s' needs a mount namespace, which this machine does not allow here (%m); "
                       "allow user namespaces for stile, as NAMESPACES in stile-security(7) shows, or remove the "
                       "protect, hide, 'require = metadata' and 'network = local' lines",
                       key_row(cause->key)->name, cause->text);
    if (local && !raise_loopback())
        return FAIL_AT(err, plan->network_entry,
                       "cannot bring up the sandbox's own loopback: %m; as root that needs the capability NET_ADMIN");
    if (!keep_only_grants_writable(arena, plan, top, &writable))
        return FAIL_AT(err, cause, "cannot make all but the writable grants read-only in the namespace: %m%s",
                       errno == EMFILE ? "; each takes a descriptor, so grant fewer trees or raise 'ulimit -n'" : "");
    return cut_holes(arena, plan, &writable, err);
}

bool mounts_try(struct arena *arena, const struct plan *plan, struct error *err)
{
    int ends[2] = {-1, -1};
    if (!plan->needs_namespace)
        return true;
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0)
        _exit(mounts_enter(arena, plan, err) ? 0
                                             : 1 + !file_write(ends[1], (struct bytes){err->text, strlen(err->text)}));
    CLOSING int reading = ends[0];
    handle_close(&ends[1]);
    struct bytes message;
    int status = 0;
    if (child < 0 || !file_read(arena, reading, sizeof err->text, &message) || waitpid(child, &status, 0) != child)
        return FAIL(err, "cannot try out a mount namespace: %m");
    return status == 0 || FAIL(err, "%s", message.length ? message.data : "the trial of a mount namespace was killed");
}
