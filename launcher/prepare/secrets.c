#include "launcher/prepare/secrets.h"

#include "launcher/prepare/secret_command.h"
#include "launcher/system/file.h"
#include "launcher/system/self.h"

#include <errno.h>

enum { SECRET_FRAME = 5 }; /* The bytes of a byte-order mark and a CRLF. */

struct reader {
    struct arena *arena;
    const struct launch *launch;
    struct secrets *secrets;
    struct table environment; /* The caller's variables. */
    /* Gets the content of a file or command that is there. It leaves `exact.data` NULL if the secret is not in it. */
    bool (*take)(const struct reader *reader, int handle, struct secret_value *value, struct error *err);
};

static const char *path_of(const struct launch *launch, const struct entry *source)
{
    const struct resolved_path *file = resolved_find(launch->loaded->resolved, source);
    return file ? file->written : source->text;
}

static bool take_content(const struct reader *reader, int handle, struct secret_value *value, struct error *err)
{
    const struct launch *launch = reader->launch;
    const struct entry *source = value->source;
    struct arena *arena = &reader->secrets->arena;
    struct bytes bytes;
    struct assignment *assignments = NULL;
    if (source->key == KEY_COMMAND)
        return secret_command_run(arena, launch->loaded->resolved, launch->request, source, &value->exact, err);
    if (!file_read(arena, handle, source->key == KEY_FILE ? SECRET_MAX + SECRET_FRAME : POLICY_FILE_MAX, &bytes))
        return FAIL_AT(err, source, "cannot read the secret's file %s: %m", path_of(launch, source));
    if (source->key == KEY_FILE)
        value->exact = bytes;
    else if (!dotenv_parse(arena, path_of(launch, source), bytes, &assignments, err))
        return false;
    FOR_EACH (assignment, assignments)
        if (text_equal(assignment->name, value->secret->name))
            value->exact = bytes_of(assignment->value);
    return true;
}

/* Makes up a value that is as short as the real one can be. */
static bool take_stand_in(const struct reader *reader, int handle, struct secret_value *value, struct error *err)
{
    struct stat status = {.st_size = 1};
    if (handle >= 0 && fstat(handle, &status) != 0)
        return FAIL_AT(err, value->source, "cannot examine %s: %m", path_of(reader->launch, value->source));
    size_t length = status.st_size != 0;
    if (value->source->key == KEY_FILE && status.st_size > SECRET_FRAME)
        length = status.st_size > SECRET_MAX + SECRET_FRAME ? SECRET_MAX + 1 : (size_t)status.st_size - SECRET_FRAME;
    if (length || value->source->key == KEY_FILE)
        value->exact = (struct bytes){memset(arena_allocate(reader->arena, length + 1), '?', length), length};
    return true;
}

/* Leaves `value->exact.data` NULL where the source is not present. */
static bool try_source(const struct reader *reader, struct secret_value *value, struct error *err)
{
    const struct launch *launch = reader->launch;
    const struct entry *source = value->source;
    const struct resolved_path *file = resolved_find(launch->loaded->resolved, source);
    const char *variable = source->key == KEY_ENV ? table_get(&reader->environment, source->text) : NULL;
    if (variable)
        value->exact =
            (struct bytes){arena_copy(&reader->secrets->arena, variable, strlen(variable)), strlen(variable)};
    if (!file || file->error == ENOENT || file->error == ENOTDIR)
        return true;
    if (source->key == KEY_COMMAND)
        return secret_command_check(reader->arena, launch->loaded->resolved, launch->request, source, err)
               && reader->take(reader, -1, value, err);
    if (!file->error && !S_ISREG(file->mode))
        return FAIL_AT(err, source, "%s is not a regular file", file->written);
    /* The path is resolved again, because Kubernetes swaps a secret for a newer one at any moment. */
    file = resolve_open(reader->arena, file->written, O_RDONLY);
    CLOSING int handle = file->handle;
    if (handle < 0)
        return FAIL_AT(err, source, "cannot read the secret's file %s: %s", file->written, strerror(file->error));
    return reader->take(reader, handle, value, err);
}

static bool check_value(struct secret_value *found, struct error *err)
{
    const struct entry *source = found->source;
    const char *name = found->secret->name;
    struct bytes value = source->key == KEY_FILE ? bytes_without_mark(found->exact) : found->exact;
    if (source->key == KEY_FILE || source->key == KEY_COMMAND)
        value = bytes_without_line_end(value);
    found->value = value;
    if (!value.length)
        return FAIL_AT(err, source, "secret %s is empty in '%s = %s'", name, key_row(source->key)->name, source->text);
    if (value.length > SECRET_MAX)
        return FAIL_AT(err, source, "secret %s is larger than the limit of 64 KiB", name);
    if (found->secret->in_file || !memchr(value.data, '\0', value.length))
        return true;
    return FAIL_AT(err, source, "secret %s holds a NUL byte, which a variable cannot; %s", name,
                   bytes_are_utf16(value) ? "it is UTF-16, so save it as UTF-8" : "use 'deliver = file'");
}

static bool find_value(const struct reader *reader, struct secret_value *value, struct error *err)
{
    struct text tried = {.arena = reader->arena};
    FOR_EACH (source, value->secret->sources.first) {
        value->source = source;
        if (!try_source(reader, value, err))
            return false;
        if (value->exact.data)
            return check_value(value, err);
        text_add(&tried, arena_format(reader->arena, "%s'%s = %s'", tried.length ? ", " : "",
                                      key_row(source->key)->name, source->text));
    }
    return FAIL_AT(err, value->secret, "secret %s is missing: it is in none of its sources (%s)", value->secret->name,
                   tried.data);
}

static bool find_values(struct reader *reader, struct error *err)
{
    const struct policy *policy = reader->launch->loaded->policy;
    const struct program *program = reader->launch->command.program;
    struct secret_value **end = &reader->secrets->values;
    for (char **item = reader->launch->request->environment; policy->secret_variables.count && *item; item++) {
        size_t length = strcspn(*item, "=");
        if ((*item)[length] && !table_find(&reader->environment, *item, length))
            table_store(reader->arena, &reader->environment, *item, length, *item + length + 1);
    }
    FOR_EACH (line, program ? program->secrets.first : NULL) {
        struct secret_value *value = NEW(reader->arena, struct secret_value);
        value->secret = table_get(&policy->secrets_by_name, line->text);
        if (!find_value(reader, value, err))
            return false;
        *end = value;
        end = &value->next;
    }
    return true;
}

bool secrets_read(struct arena *arena, const struct launch *launch, struct secrets *secrets, struct error *err)
{
    if (!program_is_high(launch->command.program))
        return true;
    bool found =
        self_forbid_dumps(err) && find_values(&(struct reader){arena, launch, secrets, {0}, take_content}, err);
    FOR_EACH (value, secrets->values) /* Also after a failure, whose audit record must hide those that were read. */
        mask_add(&secrets->arena, &secrets->mask, value->value);
    return found;
}

bool secrets_check(struct arena *arena, const struct launch *launch, struct secrets *secrets, struct error *err)
{
    return find_values(&(struct reader){arena, launch, secrets, {0}, take_stand_in}, err);
}

bool secrets_write_files(struct arena *arena, const struct launch *launch, const struct secrets *secrets,
                         const struct launch_directory *own, struct error *err)
{
    FOR_EACH (value, secrets->values) {
        if (!value->secret->in_file)
            continue;
        const char *path = path_join(arena, launch->secret_files->path, value->secret->variable);
        CLOSING int copy = launch_directory_add_file(arena, own, path, S_IRUSR | S_IWUSR);
        if (copy < 0 || fchmod(copy, S_IRUSR | S_IWUSR) != 0 || !file_write(copy, value->exact))
            return FAIL(err, "cannot write the file of secret %s in %s: %m", value->secret->name,
                        launch->secret_files->path);
    }
    return true;
}

char **secrets_environment(const struct launch *launch, struct secrets *secrets)
{
    struct arena *arena = &secrets->arena;
    struct assignment *first = NULL;
    struct assignment **end = &first;
    FOR_EACH (value, secrets->values) {
        const char *name = value->secret->variable;
        *end = NEW(arena, struct assignment);
        (*end)->name = name;
        (*end)->value = value->secret->in_file ? path_join(arena, launch->secret_files->path, name)
                                               : arena_copy(arena, value->value.data, value->value.length);
        end = &(*end)->next;
    }
    return environment_strings(arena, &launch->plan->environment, first);
}

const struct audit_secret *secrets_for_audit(struct arena *arena, const struct launch *launch,
                                             const struct secrets *secrets)
{
    struct audit_secret *first = NULL;
    struct audit_secret **end = &first;
    FOR_EACH (value, secrets->values) {
        *end = NEW(arena, struct audit_secret);
        **end = (struct audit_secret){NULL, value->secret->name, key_row(value->source->key)->name,
                                      path_of(launch, value->source)};
        end = &(*end)->next;
    }
    return first;
}

void secrets_wipe(const struct launch *launch, struct secrets *secrets)
{
    const struct table *sources = &launch->loaded->policy->secret_variables;
    for (char **item = launch->request->environment; sources->count && *item; item++) {
        size_t length = strcspn(*item, "=");
        if ((*item)[length] && table_find(sources, *item, length))
            explicit_bzero(*item + length + 1, strlen(*item + length + 1));
    }
    arena_release(&secrets->arena);
    secrets->mask = (struct mask){0};
}
