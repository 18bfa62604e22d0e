/* A `command` source. It runs outside the fence, so nothing that a sandbox can write may decide what it does. */
#include "launcher/prepare/command.h"
#include "launcher/prepare/secrets.h"
#include "launcher/system/processes.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { COMMAND_SECONDS = 60, OUTPUT_MAX = SECRET_MAX + 3 };

static char **expand_words(const struct context *context, const struct entry *source)
{
    char **words = arena_allocate(context->host.arena, (source->words->count + 1) * sizeof *words);
    for (size_t i = 0; i < source->words->count; i++) {
        const char *expanded = survey_expand_home(context, source->words->items[i]);
        words[i] = expanded ? (char *)expanded : source->words->items[i];
    }
    return words;
}

static bool check_runnable(const struct context *context, const struct entry *source, const char *path,
                           struct error *err)
{
    struct arena *arena = context->host.arena;
    return !site_writer(&context->site, resolve_path(arena, path_join(arena, "/", path)))
           || FAIL_AT(err, source,
                      "this command would run %s unconfined, and a sandbox can write that; move it "
                      "outside the writable grants",
                      path);
}

bool secret_command_check(const struct context *context, const struct entry *source, struct error *err)
{
    const struct resolved_path *file = command_open(context->host.arena, "/", source->place->written);
    CLOSING int handle = file->handle;
    struct bytes head;
    struct script script;
    errno = file->error;
    if (handle < 0)
        return FAIL_AT(err, source, "cannot run %s: %m", file->written);
    if (!command_read_head(context->host.arena, file, &head, &script, err))
        return FAIL_AT(err, source, "cannot read the #! line of %s", file->written);
    if (script.interpreter && !check_runnable(context, source, script.interpreter, err))
        return false;
    /* Any of an interpreter's words may be its script. */
    for (char **word = expand_words(context, source) + 1; *word && site_is_interpreter(&context->site, file); word++)
        if (!check_runnable(context, source, *word, err))
            return false;
    return true;
}

/* `NAME=` and the parts of `list` that are absolute and out of a sandbox's reach, unlike a virtualenv in the root. */
static char *without_writable_parts(const struct context *context, const char *name, const char *list)
{
    struct arena *arena = context->host.arena;
    struct text kept = {.arena = arena};
    for (const char *item = NULL; (item = path_list_take(arena, &list));) {
        if (*item == '/' && !site_writer(&context->site, resolve_path(arena, item))) {
            text_add(&kept, kept.length ? ":" : "");
            text_add(&kept, item);
        }
    }
    const char *value = kept.length ? kept.data : text_equal(name, "PATH") ? SYSTEM_PATH : NULL;
    return value ? arena_format(arena, "%s=%s", name, value) : NULL;
}

static char **safe_environment(const struct context *context)
{
    struct arena *arena = context->host.arena;
    char **environment = NEW(arena, char *);
    size_t count = 0;
    for (char **item = context->host.environment; *item; item++) {
        const char *name = arena_copy(arena, *item, strcspn(*item, "="));
        const char *equals = strchr(*item, '=');
        char *variable = equals && (text_equal(name, "PATH") || environment_loads_code(name))
                             ? without_writable_parts(context, name, equals + 1)
                             : *item;
        if (variable)
            *PUSH(arena, environment, count) = variable;
    }
    return environment;
}

static _Noreturn void become_command(const struct context *context, const struct entry *source, int output)
{
    struct arena *arena = context->host.arena;
    char **words = expand_words(context, source);
    char **environment = safe_environment(context);
    /* It may prompt on a terminal, but must not eat the input that is meant for the program. */
    int nothing[2] = {-1, -1};
    int top = path_open("/", O_PATH);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && top >= 0 && fchdir(top) == 0 && dup2(output, STDOUT_FILENO) >= 0
        && (isatty(STDIN_FILENO) || (pipe(nothing) == 0 && dup2(nothing[0], STDIN_FILENO) >= 0))
        && close_range(STDERR_FILENO + 1, ~0U, 0) == 0 && host_restore_signals())
        execve(source->place->written, words, environment);
    host_say(arena, arena_format(arena, "cannot run %s: %m", words[0]));
    _exit(STATUS_REFUSED);
}

/* Reads until the command has ended and said all that it had to say. A daemon that it left may keep the pipe open. */
static bool collect(int pipe_end, pid_t child, char *data, size_t *length)
{
    CLOSING int ended = (int)syscall(SYS_pidfd_open, child, 0);
    struct pollfd watched[] = {{pipe_end, POLLIN, 0}, {ended, POLLIN, 0}};
    for (long long end = host_milliseconds() + COMMAND_SECONDS * 1000LL; ended >= 0 && *length < OUTPUT_MAX;) {
        long long left = end - host_milliseconds();
        errno = ETIMEDOUT;
        if (left <= 0 || poll(watched, COUNT(watched), (int)left) <= 0)
            return false;
        ssize_t count = read(pipe_end, data + *length, OUTPUT_MAX - *length);
        if (count > 0)
            *length += (size_t)count;
        else if (count < 0 && errno != EAGAIN)
            return false;
        else if (watched[1].revents)
            return true;
        else if (count == 0)
            watched[0].fd = -1;
    }
    errno = ended >= 0 ? EFBIG : errno;
    return false;
}

bool secret_command_run(const struct context *context, const struct entry *source, struct arena *arena,
                        struct bytes *output, struct error *err)
{
    const char *name = source->place->written;
    char *data = arena_allocate(arena, OUTPUT_MAX + 1);
    struct termios modes;
    CLOSING int terminal = path_open("/dev/tty", O_RDONLY);
    bool has_modes = tcgetattr(terminal, &modes) == 0;
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 ? fork() : -1;
    if (child == 0)
        become_command(context, source, ends[1]);
    CLOSING int reading = ends[0];
    handle_close(&ends[1]);
    if (child < 0)
        return FAIL_AT(err, source, "cannot start %s: %m", name);

    *output = (struct bytes){data, 0};
    int failure = collect(reading, child, data, &output->length) ? 0 : errno;
    int status = 0;
    if (failure) {
        (void)kill(child, SIGSTOP); /* Not yet dead, so that its children can still be found. */
        processes_signal_descendants(arena, child, &(struct table){0}, SIGKILL);
        (void)kill(child, SIGKILL);
    }
    if (waitpid(child, &status, 0) != child && !failure)
        failure = errno;
    if (failure == ETIMEDOUT && has_modes && tcgetpgrp(terminal) == getpgrp())
        (void)tcsetattr(terminal, TCSANOW, &modes); /* A prompt that nobody answered left the echo off. */
    errno = failure;
    if (failure == ETIMEDOUT)
        return FAIL_AT(err, source, "the secret's command %s timed out after %d s, and was killed", name,
                       COMMAND_SECONDS);
    if (failure == EFBIG)
        return FAIL_AT(err, source, "the secret's command %s printed more than the limit of 64 KiB", name);
    if (failure)
        return FAIL_AT(err, source, "cannot read from the secret's command %s: %m", name);
    if (WIFSIGNALED(status))
        return FAIL_AT(err, source, "the secret's command %s was killed by signal %d", name, WTERMSIG(status));
    return status == 0
           || FAIL_AT(err, source, "the secret's command %s failed with exit status %d", name, WEXITSTATUS(status));
}
