#include "launcher/prepare/policy_file.h"

#include "launcher/store/trust.h"
#include "launcher/system/file.h"

#include <errno.h>

static bool is_absent(const struct resolved_path *place)
{
    return place->error == ENOENT && !place->links;
}

static bool search_upward(const struct host *host, const struct state_directory *state, struct source *source,
                          struct error *err)
{
    if (!host->directory)
        return FAIL(err, "cannot look for a policy: the working directory no longer exists; name one with -p");
    for (const char *directory = host->directory;; directory = path_parent(host->arena, directory)) {
        const char *path = path_join(host->arena, directory, POLICY_NAME);
        const struct resolved_path *place = resolve_open(host->arena, path, O_RDONLY);
        if (!is_absent(place) || trust_remembers(host, state, path)) {
            *source = (struct source){.name = directory == host->directory ? POLICY_NAME : path, .place = place};
            return !place->links
                   || FAIL(err,
                           "%s is a symlink, and a policy that is found by search must be a regular file; "
                           "replace it, or name a policy with -p",
                           path);
        }
        if (!directory[1])
            return true;
    }
}

bool source_find(const struct host *host, const struct state_directory *state, const char *option,
                 struct source *source, struct error *err)
{
    const char *name = option ? option : host_variable(host, "STILE_POLICY");
    const char *path = SYSTEM_POLICIES "/" POLICY_NAME;
    *source = (struct source){.name = "the empty policy", .bytes.data = ""};
    if (name ? !host_path(host, name, &path, err) : !search_upward(host, state, source, err))
        return false;
    if (source->place)
        return true;
    const struct resolved_path *place = resolve_open(host->arena, path, O_RDONLY);
    if (name || !is_absent(place) || trust_remembers(host, state, path))
        *source = (struct source){.name = name ? name : path, .place = place, .named = true};
    return true;
}

bool source_read(const struct host *host, struct source *source, struct error *err)
{
    const struct resolved_path *place = source->place;
    if (!place)
        return true;
    CLOSING int handle = place->handle;
    if (place->error == ENOENT && !source->named)
        return FAIL(err, "the trusted policy %s has vanished; put it back, or run 'stile trust --revoke' to forget it",
                    place->path);
    if (!place->error && !S_ISREG(place->mode))
        return FAIL(err, "the policy %s is not a regular file%s", source->name,
                    S_ISDIR(place->mode) && source->named ? "; name the " POLICY_NAME " in it" : "");
    errno = place->error;
    return (!place->error && file_read(host->arena, handle, POLICY_FILE_MAX, &source->bytes))
           || FAIL(err, "cannot read the policy %s: %m", source->name);
}

const char *source_user_directory(const struct host *host)
{
    const char *base = host_base(host, "XDG_CONFIG_HOME", ".config");
    return base ? path_join(host->arena, base, "stile") : NULL;
}
