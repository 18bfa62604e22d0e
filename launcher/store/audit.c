#include "launcher/store/audit.h"

#include "launcher/system/file.h"
#include "launcher/system/message.h"
#include "policy/base/json.h"

#include <errno.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { AUDIT_FORMAT = 1, LOCK_PATIENCE = 20000 };

/* UTC by arithmetic: gmtime would read the time zone's file. */
static const char *timestamp(struct arena *arena)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    long long days = now.tv_sec / 86400 + 719468; /* Since 0000-03-01, so that a leap day ends its year. */
    long long in_era = days % 146097;
    long long year = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
    long long day = in_era - (365 * year + year / 4 - year / 100);
    long long month = (5 * day + 2) / 153;
    return arena_format(arena, "%04lld-%02lld-%02lldT%02ld:%02ld:%02ld.%03ldZ",
                        days / 146097 * 400 + year + (month > 9), (month + 2) % 12 + 1, day - (153 * month + 2) / 5 + 1,
                        now.tv_sec / 3600 % 24, now.tv_sec / 60 % 60, now.tv_sec % 60, now.tv_nsec / 1000000);
}

static const char *conceal(struct arena *arena, const struct audit_event *event, const char *text)
{
    return text && event->mask ? mask_string(arena, event->mask, text) : text;
}

static struct bytes format_line(struct arena *arena, const struct audit_log *log, const struct audit_event *event)
{
    struct text line = {.arena = arena};
    json_open(&line, NULL, "{");
    json_add_string(&line, "time", timestamp(arena));
    json_add_string(&line, "action", event->action);
    json_add_string(&line, "result", event->result);
    json_add_string(&line, "policy", log->policy);
    json_add_string(&line, "program", event->program);
    json_add_string(&line, "digest", event->digest);
    json_add_string(&line, "command", event->words ? conceal(arena, event, event->words[0]) : NULL);
    json_open(&line, "arguments", "[");
    for (size_t i = 1; event->words && event->words[i]; i++)
        json_add_string(&line, NULL, conceal(arena, event, event->words[i]));
    text_add(&line, "]");
    json_open(&line, "secrets", "[");
    FOR_EACH (secret, event->secrets) {
        json_open(&line, NULL, "{");
        json_add_string(&line, "name", secret->name);
        json_add_string(&line, "source", secret->source);
        json_add_string(&line, "from", secret->from);
        text_add(&line, "}");
    }
    text_add(&line, "]");
    json_add_string(&line, "reason", conceal(arena, event, event->reason));
    if (event->exit) {
        json_add_number(&line, "status", event->exit->status);
        json_add_number(&line, "duration_ms", event->exit->milliseconds);
    }
    json_add_number(&line, "uid", log->state->store.owner);
    json_add_number(&line, "pid", getpid());
    json_add_number(&line, "format", AUDIT_FORMAT);
    text_add(&line, "}\n");
    return (struct bytes){line.data, line.length};
}

/* Lines stay whole: a failed write is cut off again, and a line that a killed writer left open is ended. */
static bool append(int log, struct bytes line)
{
    struct stat status;
    char last = '\n';
    if (fstat(log, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return S_ISCHR(status.st_mode) && file_write(log, line);
    }
    if ((status.st_mode & (S_IRWXG | S_IRWXO) && fchmod(log, S_IRUSR | S_IWUSR) != 0 && errno != EPERM)
        || (status.st_size && pread(log, &last, 1, status.st_size - 1) != 1))
        return false;
    if ((last == '\n' || file_write(log, (struct bytes){"\n", 1})) && file_write(log, line))
        return true;
    int saved = errno;
    (void)!ftruncate(log, status.st_size);
    errno = saved;
    return false;
}

struct audit_log audit_default(const struct state_directory *state, const char *policy)
{
    /* A full disk is a fault to report, and so is a mode, which a sandbox can change. Neither means a lack of state. */
    int error = state->store.error;
    bool stateless = state->store.handle >= 0 ? error == EROFS : error && error != ENOSPC && error != EDQUOT;
    return (struct audit_log){stateless ? AUDIT_TO_STDERR : AUDIT_TO_STATE, state, NULL, policy, -1, STDERR_FILENO};
}

static const char *path_of(struct arena *arena, const struct audit_log *log)
{
    return log->target == AUDIT_TO_FILE ? log->file : path_join(arena, log->state->store.path->path, "audit.jsonl");
}

static bool fail_to_write(struct arena *arena, const struct audit_log *log, struct error *err)
{
    if (errno == ELOOP)
        return FAIL(err, "the audit log %s is a symlink that a sandbox could have planted", path_of(arena, log));
    return FAIL(err, "cannot write the audit log %s: %m", path_of(arena, log));
}

bool audit_check(struct arena *arena, const struct audit_log *log, struct error *err)
{
    if (log->target == AUDIT_TO_NOWHERE || log->target == AUDIT_TO_STDERR)
        return true;
    const char *path = path_of(arena, log);
    const struct resolved_path *file = resolve_handle(arena, path_open(path, O_RDWR | O_APPEND), path);
    CLOSING int handle = file->handle;
    if (handle >= 0 && (S_ISREG(file->mode) || S_ISCHR(file->mode)))
        return true;
    /* stile makes its state directory, but no directory above a log that the policy names. */
    bool has_parent = log->target == AUDIT_TO_STATE || !resolve_path(arena, path_parent(arena, path))->error;
    errno = handle >= 0 ? EINVAL : file->error;
    return (errno == ENOENT && has_parent && directory_can_be_made(arena, path)) || fail_to_write(arena, log, err);
}

static bool open_log(struct arena *arena, struct audit_log *log, struct error *err)
{
    const int flags = O_RDWR | O_APPEND | O_CREAT;
    struct directory state;
    if (log->target == AUDIT_TO_FILE)
        log->handle = handle_open(AT_FDCWD, log->file, flags, S_IRUSR | S_IWUSR);
    else if (!store_open(arena, &log->state->store, &state, err))
        return false;
    else if (state.handle >= 0)
        log->handle = handle_open(state.handle, "audit.jsonl", flags, S_IRUSR | S_IWUSR);
    return log->handle >= 0 || fail_to_write(arena, log, err);
}

void audit_open(struct arena *arena, struct audit_log *log)
{
    struct error ignored;
    if (log->handle < 0 && (log->target == AUDIT_TO_STATE || log->target == AUDIT_TO_FILE))
        open_log(arena, log, &ignored);
}

bool audit_record(struct arena *arena, struct audit_log *log, const struct audit_event *event, struct error *err)
{
    if (log->target == AUDIT_TO_NOWHERE)
        return true;
    struct bytes line = format_line(arena, log, event);
    if (log->target == AUDIT_TO_STDERR)
        return file_write(log->errors, line) || FAIL(err, "cannot write the audit record to standard error: %m");
    if (log->handle < 0 && !open_log(arena, log, err))
        return false;
    bool written =
        (file_lock(log->handle, LOCK_EX, LOCK_PATIENCE) && append(log->handle, line)) || fail_to_write(arena, log, err);
    (void)flock(log->handle, LOCK_UN);
    return written;
}

void audit_note(struct arena *arena, struct audit_log *log, const struct audit_event *event)
{
    struct error err;
    if (!audit_record(arena, log, event, &err))
        SAY(arena, "warning: %s", err.text);
}
