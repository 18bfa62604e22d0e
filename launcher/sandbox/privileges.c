/* Identity, capabilities and resource limits. */
#include "launcher/sandbox/sandbox.h"

#include <errno.h>
#include <grp.h>
#include <linux/magic.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

bool privileges_switch_user(const struct user *user, struct error *err)
{
    if (!user->switches)
        return true;
    /* Opening /dev/stdout checks the pipe's owner. Without CAP_CHOWN only that is lost. */
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        struct statfs filesystem;
        if (fstatfs(stream, &filesystem) == 0 && filesystem.f_type == PIPEFS_MAGIC)
            (void)!fchown(stream, user->uid, (gid_t)-1);
    }
    cap_t held = cap_get_proc();
    bool switched = held && prctl(PR_SET_KEEPCAPS, 1) == 0 && setgroups(user->group_count, user->groups) == 0
                    && setresgid(user->gid, user->gid, user->gid) == 0
                    && setresuid(user->uid, user->uid, user->uid) == 0 && cap_set_proc(held) == 0;
    cap_free(held);
    return switched
           || FAIL(err, "cannot become uid %u and gid %u: %m; that needs the capabilities SETUID and SETGID", user->uid,
                   user->gid);
}

bool privileges_drop(struct error *err)
{
    cap_t held = cap_get_proc();
    cap_flag_value_t may_bound = CAP_CLEAR;
    bool dropped = held && cap_get_flag(held, CAP_SETPCAP, CAP_EFFECTIVE, &may_bound) == 0;
    /* Only a privileged process can empty its bounding set. For the others no_new_privs does the same work. */
    for (cap_value_t capability = 0; dropped && may_bound; capability++) {
        if (cap_drop_bound(capability) != 0) {
            dropped = errno == EINVAL && capability > CAP_CHECKPOINT_RESTORE;
            break;
        }
    }
    dropped = dropped && cap_clear(held) == 0 && cap_set_proc(held) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
    cap_free(held);
    return dropped || FAIL(err, "cannot drop capabilities: %m");
}

bool limits_apply(const struct plan *plan, struct error *err)
{
    for (size_t i = 0; i < COUNT(plan->limits); i++) {
        const struct entry *limit = plan->limits[i];
        if (limit && setrlimit((unsigned)limit->resource, &(struct rlimit){limit->number, limit->number}) != 0)
            return FAIL_AT(err, limit, "cannot set the limit '%s': %m; it cannot exceed the caller's hard limit",
                           limit->text);
    }
    if (!program_is_high(plan->program))
        return true;
    /* A core file would hold the secrets. One byte is too small for a file, and also stops a dump into a pipe. */
    return setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) == 0 || setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0
           || FAIL(err, "cannot turn core dumps off: %m");
}
