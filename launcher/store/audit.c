#include "launcher/store/audit.h"

#include "launcher/system/file.h"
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

static struct bytes format_line(const struct context *context, const struct audit_event *event)
{
    struct arena *arena = context->host.arena;
    const struct secrets *secrets = event->secrets;
    struct text line = {.arena = arena};
    json_open(&line, NULL, "{");
    json_string(&line, "time", timestamp(arena));
    json_string(&line, "action", event->action);
    json_string(&line, "result", event->result);
    json_string(&line, "policy", context->source.place ? context->source.place->path : NULL);
    json_string(&line, "program", event->program ? event->program->name : NULL);
    json_string(&line, "digest", event->digest);
    json_string(&line, "command", event->words ? secrets_conceal(arena, secrets, event->words[0]) : NULL);
    json_open(&line, "arguments", "[");
    for (size_t i = 1; event->words && event->words[i]; i++)
        json_string(&line, NULL, secrets_conceal(arena, secrets, event->words[i]));
    text_add(&line, "]");
    json_open(&line, "secrets", "[");
    for (size_t i = 0; secrets && i < secrets->count; i++) {
        const struct entry *source = secrets->items[i].source;
        json_open(&line, NULL, "{");
        json_string(&line, "name", secrets->items[i].section->name);
        json_string(&line, "source", key_row(source->key)->name);
        json_string(&line, "from", source->place ? source->place->written : source->text);
        text_add(&line, "}");
    }
    text_add(&line, "]");
    json_string(&line, "reason", event->reason ? secrets_conceal(arena, secrets, event->reason) : NULL);
    json_number(&line, "uid", context->host.uid);
    json_number(&line, "pid", getpid());
    json_number(&line, "format", AUDIT_FORMAT);
    text_add(&line, "}\n");
    return (struct bytes){line.data, line.length};
}

/* Under the lock a failed write can be cut off again, and the stump of a killed writer closed, so lines stay whole. */
static bool append(int log, struct bytes line)
{
    struct stat status;
    char last = '\n';
    if (!file_lock(log, LOCK_EX, LOCK_PATIENCE) || fstat(log, &status) != 0)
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

bool audit_record(const struct context *context, const struct audit_event *event, struct error *err)
{
    const struct state_directory *state = &context->state;
    const struct entry *entry = trust_holds(&context->trust) ? context->policy.top.first[KEY_AUDIT] : NULL;
    if (entry && entry->option && program_is_high(event->program))
        entry = NULL;
    uint64_t choice = entry && (entry->number || context->reviewed) ? entry->number : AUDIT_DEFAULT;
    if (choice == AUDIT_NO)
        return true;
    struct bytes line = format_line(context, event);
    /* A full disk is a fault to report, and so is a mode, which a sandbox can change. Neither is a lack of state. */
    bool present = state->directory.handle >= 0;
    bool stateless = present ? state->error == EROFS : state->error != ENOSPC && state->error != EDQUOT;
    if (choice == AUDIT_STDERR || (choice && stateless))
        return file_write(STDERR_FILENO, line) || FAIL(err, "cannot write the audit record to standard error: %m");

    const char *path = choice ? path_join(context->host.arena, state->place->path, "audit.jsonl") : entry->place->path;
    /* A log that a sandbox can reach must not be a link to some other file of the project. */
    if (!choice && entry->place->links && site_writer(&context->site, entry->place))
        return FAIL_AT(err, entry, "the audit log %s is a symlink that a sandbox could have planted",
                       entry->place->written);
    errno = choice && !present ? state->error : 0;
    CLOSING int log = errno ? -1
                            : handle_open(choice ? state->directory.handle : AT_FDCWD, choice ? path_name(path) : path,
                                          O_RDWR | O_APPEND | O_CREAT, S_IRUSR | S_IWUSR);
    return (log >= 0 && append(log, line)) || FAIL(err, "cannot write the audit log %s: %m", path);
}

void audit_note(const struct context *context, const struct audit_event *event)
{
    struct error err;
    if (!audit_record(context, event, &err))
        host_say(context->host.arena, arena_format(context->host.arena, "warning: %s", err.text));
}
