#include "launcher/store/approval.h"

#include "launcher/system/digest.h"
#include "launcher/system/file.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>

enum { POLL_MILLISECONDS = 40, REQUEST_MAX = 32 << 20 };

static bool open_approvals(const struct host *host, const struct runtime_directory *runtime,
                           struct directory *approvals, struct error *err)
{
    return directory_enter(host->arena, &runtime->directory, "approvals", S_IRWXU, approvals)
           || FAIL(err, "cannot open %s: %m", approvals->path);
}

static const char *advance_name(struct arena *arena, const char *text)
{
    return arena_format(arena, "%s.advance", digest_bytes(arena, (struct bytes){text, strlen(text)}));
}

/* The file's text if this call removed it, else NULL. Of any number of takers, one succeeds. */
static const char *take(struct arena *arena, const struct directory *approvals, const char *name)
{
    CLOSING int handle = handle_open(approvals->handle, name, O_RDONLY, 0);
    struct bytes bytes;
    return handle >= 0 && file_read(arena, handle, 64, &bytes) && directory_remove(approvals, name) ? bytes.data : NULL;
}

/* The time is the file's text, not its mtime, which a sandbox could set. */
static bool take_advance(struct arena *arena, const struct directory *approvals, const char *name)
{
    const char *given = take(arena, approvals, name);
    long long age = given ? time(NULL) - strtoll(given, NULL, 10) : -1;
    return age >= 0 && age <= APPROVAL_ADVANCE_SECONDS;
}

bool approval_obtain(const struct host *host, const struct runtime_directory *runtime, const char *text,
                     struct error *err)
{
    struct arena *arena = host->arena;
    struct directory approvals;
    const char *advance = advance_name(arena, text);
    char id[APPROVAL_ID_LENGTH + 1] = "";
    if (!open_approvals(host, runtime, &approvals, err))
        return false;
    if (take_advance(arena, &approvals, advance))
        return true;

    struct atomic_file request = {.handle = -1};
    bool asked = host_random_name(id, APPROVAL_ID_LENGTH) && atomic_file_start(&approvals, S_IRUSR | S_IWUSR, &request)
                 && file_lock(request.handle, LOCK_EX, 0)
                 && file_write(request.handle, (struct bytes){text, strlen(text)})
                 && atomic_file_publish(&request, &approvals, arena_format(arena, "%s.request", id), false);
    if (!asked) {
        atomic_file_end(&request);
        return FAIL(err, "cannot ask for approval in %s: %m", approvals.path);
    }
    host_say(arena, arena_format(arena,
                                 "waiting up to %d s for approval: in another terminal, run 'stile approve' to "
                                 "see this launch and 'stile approve %s' to allow it",
                                 APPROVAL_WAIT_SECONDS, id));
    const char *answer_name = arena_format(arena, "%s.answer", id);
    const char *answer = NULL;
    for (long long end = host_milliseconds() + APPROVAL_WAIT_SECONDS * 1000LL; !answer && host_milliseconds() < end;) {
        (void)poll(NULL, 0, POLL_MILLISECONDS);
        answer = take(arena, &approvals, answer_name);
        answer = !answer && take_advance(arena, &approvals, advance) ? "yes" : answer;
    }
    directory_remove(&approvals, arena_format(arena, "%s.request", id));
    atomic_file_end(&request);
    if (!answer)
        return REFUSE(err, "nobody approved launch %s within %d s; 'stile approve -- COMMAND' approves one ahead", id,
                      APPROVAL_WAIT_SECONDS);
    return text_equal(answer, "yes") || REFUSE(err, "launch %s was denied with 'stile approve --deny'", id);
}

bool approval_give_ahead(const struct host *host, const struct runtime_directory *runtime, const char *text,
                         struct error *err)
{
    struct directory approvals;
    const char *now = arena_format(host->arena, "%lld", (long long)time(NULL));
    return open_approvals(host, runtime, &approvals, err)
           && (file_publish(&approvals, advance_name(host->arena, text), (struct bytes){now, strlen(now)},
                            S_IRUSR | S_IWUSR, true)
               || FAIL(err, "cannot record the approval in %s: %m", approvals.path));
}

bool approval_list(const struct host *host, const struct runtime_directory *runtime, struct approval_request **requests,
                   struct error *err)
{
    struct arena *arena = host->arena;
    struct directory approvals;
    char **names = NULL;
    *requests = NULL;
    if (!open_approvals(host, runtime, &approvals, err))
        return false;
    if (!directory_list(arena, &approvals, &names))
        return FAIL(err, "cannot list %s: %m", approvals.path);
    for (; *names; names++) {
        if (strlen(*names) < APPROVAL_ID_LENGTH || !text_equal(*names + APPROVAL_ID_LENGTH, ".request"))
            continue;
        const char *id = arena_copy(arena, *names, APPROVAL_ID_LENGTH);
        CLOSING int handle = handle_open(approvals.handle, *names, O_RDONLY, 0);
        struct bytes text;
        if (handle >= 0 && file_lock(handle, LOCK_SH, 0)) {
            directory_remove(&approvals, *names);
            directory_remove(&approvals, arena_format(arena, "%s.answer", id));
        } else if (handle >= 0 && file_read(arena, handle, REQUEST_MAX, &text)) {
            *requests = NEW(arena, struct approval_request);
            **requests = (struct approval_request){.id = id, .text = text.data};
            requests = &(*requests)->next;
        }
    }
    return true;
}

bool approval_answer(const struct host *host, const struct runtime_directory *runtime, const char *id, bool approved,
                     struct error *err)
{
    struct directory approvals;
    const char *answer = approved ? "yes" : "no";
    return open_approvals(host, runtime, &approvals, err)
           && (file_publish(&approvals, arena_format(host->arena, "%s.answer", id),
                            (struct bytes){answer, strlen(answer)}, S_IRUSR | S_IWUSR, false)
               || (errno == EEXIST ? FAIL(err, "launch %s already has its answer", id)
                                   : FAIL(err, "cannot record the answer in %s: %m", approvals.path)));
}
