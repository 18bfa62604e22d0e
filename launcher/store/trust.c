#include "launcher/store/trust.h"

#include "launcher/system/digest.h"
#include "launcher/system/file.h"

#include <errno.h>
#include <limits.h>

#define RECORD_FORMAT "stile trust 1\n"

static const char *record_name(struct arena *arena, const char *path)
{
    return digest_bytes(arena, (struct bytes){path, strlen(path)});
}

static int open_record(const struct host *host, const struct state_directory *state, const char *path)
{
    errno = ENOENT;
    if (state->directory.handle < 0)
        return -1;
    return handle_open(state->directory.handle, path_join(host->arena, "trust", record_name(host->arena, path)),
                       O_RDONLY, 0);
}

bool trust_remembers(const struct host *host, const struct state_directory *state, const char *path)
{
    CLOSING int handle = open_record(host, state, path);
    return handle >= 0 || errno != ENOENT;
}

/* Sets `*policy` to NULL where there is no record, or none that this format can read. */
static bool read_record(const struct host *host, const struct state_directory *state, const char *path,
                        const char **policy, struct bytes *bytes, struct error *err)
{
    CLOSING int handle = open_record(host, state, path);
    struct bytes record = {0};
    *policy = NULL;
    if (handle < 0 && errno == ENOENT)
        return true;
    if (handle < 0 || !file_read(host->arena, handle, POLICY_FILE_MAX + 2 * PATH_MAX, &record))
        return FAIL(err, "cannot read the trust record of %s in %s/trust: %m", path, state->directory.path);
    size_t header = strlen(record.data) + 1;
    if (text_starts(record.data, RECORD_FORMAT) && header <= record.length) {
        *policy = record.data + strlen(RECORD_FORMAT);
        *bytes = (struct bytes){record.data + header, record.length - header};
    }
    return true;
}

static bool lies_in(const struct host *host, const char *directory, const struct resolved_path *place)
{
    return directory && path_covers(resolve_path(host->arena, directory)->path, place->path);
}

bool trust_judge(const struct host *host, const struct state_directory *state, const struct source *source,
                 struct trust *trust, struct error *err)
{
    const struct resolved_path *place = source->place;
    const char *recorded_path = NULL;
    struct bytes ignored;
    *trust = (struct trust){.level = place ? TRUST_NONE : TRUST_BY_PLACE, .recorded.data = ""};
    if (!place)
        return true;
    FOR_EACH (link, place->links) {
        if (!read_record(host, state, link->spelling, &recorded_path, &ignored, err))
            return false;
        if (recorded_path && !text_equal(recorded_path, place->path)) {
            *trust = (struct trust){.level = TRUST_REDIRECTED, .recorded = ignored, .detail = recorded_path};
            return true;
        }
    }
    if (!read_record(host, state, place->path, &recorded_path, &trust->recorded, err))
        return false;
    if (recorded_path && text_equal(recorded_path, place->path))
        trust->level = bytes_equal(trust->recorded, source->bytes) ? TRUST_RECORDED : TRUST_CHANGED;
    if (!trust_holds(trust) && source->named
        && (lies_in(host, SYSTEM_POLICIES, place) || lies_in(host, source_user_directory(host), place))) {
        trust->detail = resolved_foreign_part(host->arena, place, host->uid);
        trust->level = trust->detail ? trust->level : TRUST_BY_PLACE;
    }
    return true;
}

bool trust_require(const struct source *source, const struct trust *trust, struct error *err)
{
    const char *space = source->named ? " " : "";
    const char *name = source->named ? source->name : "";
    if (trust_holds(trust))
        return true;
    if (trust->level == TRUST_REDIRECTED)
        return FAIL(err,
                    "%s is not trusted: it was %s, and a symlink now leads it to %s; if you made that link, run "
                    "'stile trust%s%s'",
                    source->name, trust->detail, source->place->path, space, name);
    if (trust->detail)
        return FAIL(err, "%s is not trusted, as others can write %s; run 'chmod go-w' on that, or 'stile trust%s%s'",
                    source->name, trust->detail, space, name);
    if (trust->level == TRUST_CHANGED)
        return FAIL(err,
                    "%s has changed since it was trusted; see what changed with 'stile check%s%s', then run "
                    "'stile trust%s%s'",
                    source->name, source->named ? " -p " : "", name, space, name);
    return FAIL(err, "%s is not trusted yet; read it, then run 'stile trust%s%s'", source->name, space, name);
}

bool trust_record(const struct host *host, const struct state_directory *state, const struct resolved_path *policy,
                  struct bytes bytes, struct error *err)
{
    struct arena *arena = host->arena;
    struct directory records;
    struct text text = {.arena = arena};
    if (!state->place)
        return FAIL(err, "there is no state directory to record trust in; set HOME or XDG_STATE_HOME, or keep the "
                         "policy in " SYSTEM_POLICIES);
    text_add(&text, RECORD_FORMAT);
    text_add_bytes(&text, policy->path, strlen(policy->path) + 1);
    text_add_bytes(&text, bytes.data, bytes.length);
    struct bytes record = {text.data, text.length};
    errno = state->error;
    bool done = !state->error && directory_enter(arena, &state->directory, "trust", S_IRWXU, &records);
    FOR_EACH (link, policy->links)
        done = done && file_publish(&records, record_name(arena, link->spelling), record, S_IRUSR | S_IWUSR, true);
    return (done && file_publish(&records, record_name(arena, policy->path), record, S_IRUSR | S_IWUSR, true))
           || FAIL(err, "cannot record trust in %s: %m", state->place->path);
}

static bool forget(struct arena *arena, const struct directory *records, const char *path, bool *existed)
{
    bool removed = directory_remove(records, record_name(arena, path));
    *existed |= removed;
    return removed || errno == ENOENT;
}

bool trust_revoke(const struct host *host, const struct state_directory *state, const struct resolved_path *policy,
                  bool *existed, struct error *err)
{
    struct directory records;
    *existed = false;
    if (state->directory.handle < 0)
        return true;
    if (!directory_enter(host->arena, &state->directory, "trust", 0, &records))
        return errno == ENOENT || FAIL(err, "cannot open %s: %m", records.path);
    bool done = forget(host->arena, &records, policy->path, existed);
    FOR_EACH (link, policy->links)
        done = done && forget(host->arena, &records, link->spelling, existed);
    return done || FAIL(err, "cannot remove the trust record from %s: %m", records.path);
}
