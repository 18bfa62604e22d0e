#include "e2e/disks.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

void enter_mount_namespace(void)
{
    static bool entered;
    if (entered)
        return;
    const char *users = text("%u %u 1", geteuid(), geteuid());
    const char *groups = text("%u %u 1", getegid(), getegid());
    bool root = geteuid() == 0;
    skip_unless(unshare(root ? CLONE_NEWNS : CLONE_NEWUSER | CLONE_NEWNS) == 0, "namespaces");
    if (!root) {
        write_file("/proc/self/setgroups", "deny");
        write_file("/proc/self/uid_map", "%s", users);
        write_file("/proc/self/gid_map", "%s", groups);
    }
    skip_unless(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "namespaces");
    entered = true;
}

void mount_disk(const char *path)
{
    enter_mount_namespace();
    make_directory(path);
    assert_int_equal(mount("disk", path, "tmpfs", 0, "mode=700,nr_blocks=1k,nr_inodes=1k"), 0);
    /* A size of zero would mean no limit. */
    write_file(text("%s/ballast", path), "text\n");
}

void leave_room(const char *path, unsigned long blocks, unsigned long inodes)
{
    struct statvfs disk;
    assert_int_equal(statvfs(path, &disk), 0);
    const char *options = text("nr_blocks=%lu,nr_inodes=%lu", disk.f_blocks - disk.f_bfree + blocks,
                               disk.f_files - disk.f_ffree + inodes);
    assert_int_equal(mount(NULL, path, NULL, MS_REMOUNT, options), 0);
}
