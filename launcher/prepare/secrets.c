#include "launcher/prepare/secrets.h"

#include "launcher/system/file.h"

#include <errno.h>

enum { SECRET_FRAME = 5 }; /* A byte-order mark and a CRLF. */

static bool read_file(const struct entry *source, struct arena *arena, bool dry, struct bytes *bytes, struct error *err)
{
    const struct resolved_path *place = source->place;
    if (!place->error && !S_ISREG(place->mode))
        return FAIL_AT(err, source, "%s is not a regular file", place->written);
    /* By path, not by inode: Kubernetes swaps a secret for a newer one at any moment. */
    struct stat status;
    const struct resolved_path *now = resolve_open(arena, place->written, dry ? O_PATH : O_RDONLY);
    CLOSING int handle = now->handle;
    errno = now->error;
    if (handle >= 0 && dry && fstat(handle, &status) == 0)
        *bytes = (struct bytes){"?", status.st_size != 0};
    else if (handle < 0 || dry
             || !file_read(arena, handle, source->key == KEY_FILE ? SECRET_MAX + SECRET_FRAME : POLICY_FILE_MAX, bytes))
        return FAIL_AT(err, source, "cannot read the secret's file %s: %m", place->written);
    return true;
}

static bool read_dotenv(const struct entry *source, struct arena *arena, bool dry, struct secret *secret,
                        struct error *err)
{
    struct bytes bytes;
    struct assignment *assignments = NULL;
    if (!read_file(source, arena, dry, &bytes, err)
        || (!dry && !dotenv_parse(arena, source->place->written, bytes, &assignments, err)))
        return false;
    if (dry && bytes.length)
        secret->exact = bytes;
    FOR_EACH (assignment, assignments)
        if (text_equal(assignment->name, secret->section->name))
            secret->exact = (struct bytes){assignment->value, strlen(assignment->value)};
    return true;
}

/* Leaves `secret->exact.data` NULL where the source is not present. */
static bool read_source(const struct context *context, const struct entry *source, struct secrets *secrets, bool dry,
                        struct secret *secret, struct error *err)
{
    struct arena *arena = &secrets->arena;
    if (source->key == KEY_ENV) {
        const char *value = table_get(&secrets->environment, source->text);
        if (value)
            secret->exact = (struct bytes){arena_copy(arena, value, strlen(value)), strlen(value)};
        return true;
    }
    if (!source->place || source->place->error == ENOENT || source->place->error == ENOTDIR)
        return true;
    if (source->key == KEY_FILE)
        return read_file(source, arena, dry, &secret->exact, err);
    if (source->key == KEY_DOTENV)
        return read_dotenv(source, arena, dry, secret, err);
    secret->exact = (struct bytes){"?", 1};
    return secret_command_check(context, source, err)
           && (dry || secret_command_run(context, source, arena, &secret->exact, err));
}

static bool check_value(struct secret *secret, struct error *err)
{
    const struct entry *source = secret->source;
    const char *name = secret->section->name;
    struct bytes value = source->key == KEY_FILE ? bytes_without_mark(secret->exact) : secret->exact;
    if (source->key == KEY_FILE || source->key == KEY_COMMAND)
        value = bytes_without_line_end(value);
    secret->value = value;
    if (!value.length)
        return FAIL_AT(err, source, "secret %s is empty in '%s = %s'", name, key_row(source->key)->name, source->text);
    if (value.length > SECRET_MAX)
        return FAIL_AT(err, source, "secret %s is larger than the limit of 64 KiB", name);
    if (section_number(secret->section, KEY_DELIVER, 0) == DELIVER_FILE || !memchr(value.data, '\0', value.length))
        return true;
    return FAIL_AT(err, source, "secret %s holds a NUL byte, which a variable cannot; %s", name,
                   bytes_are_utf16(value) ? "it is UTF-16, so save it as UTF-8" : "use 'deliver = file'");
}

static bool read_secret(const struct context *context, struct secrets *secrets, bool dry, struct secret *secret,
                        struct error *err)
{
    struct arena *arena = context->host.arena;
    struct text tried = {.arena = arena};
    FOR_EACH_ENTRY (source, secret->section) {
        if (source->key == KEY_AS || source->key == KEY_DELIVER)
            continue;
        secret->source = source;
        if (!read_source(context, source, secrets, dry, secret, err))
            return false;
        if (secret->exact.data)
            return check_value(secret, err);
        text_add(&tried, arena_format(arena, "%s'%s = %s'", tried.length ? ", " : "", key_row(source->key)->name,
                                      source->text));
    }
    return FAIL_AT(err, secret->section, "secret %s is missing: it is in none of its sources (%s)",
                   secret->section->name, tried.data);
}

bool secrets_read(const struct context *context, const struct section *program, bool dry, struct secrets *secrets,
                  struct error *err)
{
    secrets->arena.exhausted = context->host.arena->exhausted;
    if (!dry && !host_forbid_dumps(err))
        return false;
    for (char **item = context->host.environment; context->policy.secret_variables.count && *item; item++) {
        size_t length = strcspn(*item, "=");
        if ((*item)[length] && !table_find(&secrets->environment, *item, length))
            table_store(context->host.arena, &secrets->environment, *item, length, *item + length + 1);
    }
    FOR_EACH (entry, program->first[KEY_SECRET]) {
        struct secret secret = {.section = table_get(&context->policy.secrets_by_name, entry->text)};
        if (!read_secret(context, secrets, dry, &secret, err))
            return false;
        *PUSH(context->host.arena, secrets->items, secrets->count) = secret;
        mask_add(&secrets->arena, &secrets->mask, secret.value);
    }
    return true;
}

bool secrets_deliver(const struct secrets *secrets, struct quarters *quarters, struct plan *plan, struct error *err)
{
    struct arena *arena = quarters->context->host.arena;
    const struct resolved_path *directory = NULL;
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        const char *name = secret_variable(secret->section);
        const char *value = secret->value.data;
        if (section_number(secret->section, KEY_DELIVER, 0) == DELIVER_FILE) {
            if (!directory) {
                if (!quarters_make_directory(quarters, "secrets", &directory, err))
                    return false;
                plan_grant(arena, plan, "secret files", directory, ACCESS_READ);
            }
            CLOSING int copy = quarters_make_file(quarters, path_join(arena, "secrets", name), S_IRUSR | S_IWUSR);
            if (copy < 0 || fchmod(copy, S_IRUSR | S_IWUSR) != 0 || !file_write(copy, secret->exact))
                return FAIL(err, "cannot write the file of secret %s in %s: %m", secret->section->name,
                            directory->path);
            value = path_join(arena, directory->path, name);
        } else {
            ((char *)value)[secret->value.length] = '\0'; /* Over the line ending, or the NUL that follows a read. */
        }
        plan_set_variable(arena, plan, name, value, &secret->section->origin);
    }
    return true;
}

const char *secrets_conceal(struct arena *arena, const struct secrets *secrets, const char *text)
{
    return secrets && secrets->mask.count ? mask_string(arena, &secrets->mask, text) : text;
}

void secrets_wipe(const struct context *context, struct secrets *secrets)
{
    for (char **item = context->host.environment; context->policy.secret_variables.count && *item; item++) {
        size_t length = strcspn(*item, "=");
        if ((*item)[length] && table_find(&context->policy.secret_variables, *item, length))
            explicit_bzero(*item + length + 1, strlen(*item + length + 1));
    }
    arena_release(&secrets->arena);
    secrets->mask = (struct mask){0};
}
