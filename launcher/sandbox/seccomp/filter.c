#include "launcher/sandbox/seccomp/filter.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

bool filter_load(struct arena *arena, const struct plan *plan, struct error *err)
{
    const struct filter_part *sockets = &filter_for_sockets[plan->network.socket_filter];
    const struct filter_part *calls = &filter_for_calls[plan->call_filter];
    struct sock_fprog program = {.len = (unsigned short)(sockets->length + calls->length)};
    program.filter = arena_allocate(arena, program.len * sizeof *program.filter);
    memcpy(program.filter, calls->code, calls->length * sizeof *program.filter);
    memcpy(program.filter + calls->length, sockets->code, sockets->length * sizeof *program.filter);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0
           || FAIL(err, "cannot load the seccomp filter: %m");
}
