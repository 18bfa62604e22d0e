/* `stile fs`: the words of the command line, and the policy's say. handles/root.c does the work. */
#include "launcher/cli/subcommands.h"
#include "launcher/prepare/launch.h"
#include "launcher/sandbox/sandbox.h"
#include "launcher/system/file.h"
#include "launcher/system/root.h"
#include "policy/base/json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum verb { VERB_RESOLVE, VERB_READ, VERB_LS, VERB_WRITE, VERB_APPEND, VERB_RM };

struct request {
    struct arena *arena;
    const struct plan *plan;
    struct root_directory root;
    enum verb verb;
    bool json, new, private;
    const char *path; /* As given. */
};

static bool read_words(char *const *words, struct request *request, struct error *err)
{
    if (*words && choice_find(FS_VERBS, *words) < 0)
        return FAIL(err, "fs has no verb '%s'; usage: stile fs " FS_VERBS " PATH", *words);
    int verb = *words ? choice_find(FS_VERBS, *words++) : -1;
    request->verb = (enum verb)verb;
    for (bool flags = true; verb >= 0 && *words; words++) {
        if (flags && text_equal(*words, "--"))
            flags = false;
        else if (flags && verb == VERB_LS && text_equal(*words, "--json"))
            request->json = true;
        else if (flags && verb == VERB_WRITE && text_equal(*words, "--new"))
            request->new = true;
        else if (flags && verb == VERB_WRITE && text_equal(*words, "--private"))
            request->private = true;
        else if (request->path)
            verb = -1;
        else
            request->path = *words;
    }
    request->path = !request->path && verb == VERB_LS ? "." : request->path;
    return (verb >= 0 && request->path && *request->path)
           || FAIL(err,
                   "usage: stile [OPTION]... fs resolve|read|ls [--json]|write [--new] [--private]|append|rm PATH");
}

static bool decode_url(const struct request *request, const char **path, struct error *err)
{
    const char *at = *path = request->path;
    if (strncasecmp(at, "file://", 7) != 0)
        return true;
    at += strncasecmp(at + 7, "localhost/", 10) == 0 ? 16 : 7;
    if (*at != '/')
        return REFUSE(err, "%s names a host; a local file is file:///PATH", request->path);
    struct text decoded = {.arena = request->arena};
    for (; *at; at++) {
        bool escape = *at == '%' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2;
        char byte = (char)(escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        if (!byte)
            return REFUSE(err, "%s holds a NUL byte", request->path);
        text_add_bytes(&decoded, &byte, 1);
        at += escape ? 2 : 0;
    }
    *path = decoded.data;
    return true;
}

/* Unlike a mount, this can also cover a hole that does not exist yet. */
static bool check_allowed(const struct request *request, const char *path, bool writing, struct error *err)
{
    const struct plan *plan = request->plan;
    if (!path_covers(request->root.directory.path, path))
        return REFUSE(err, "%s leads outside the root %s", request->path, request->root.directory.path);
    for (size_t i = 0; i < plan->hole_count; i++) {
        const struct entry *hole = plan->holes[i];
        if (path_covers(hole->place->path, path) && (writing || hole->key == KEY_HIDE))
            return REFUSE_AT(err, hole, "%s is %s", request->path, hole->key == KEY_HIDE ? "hidden" : "protected");
    }
    /* Replacing or removing a file is a change to its directory. */
    return !writing
           || plan_judge(plan, request->verb == VERB_APPEND ? path : path_parent(request->arena, path), ACCESS_WRITE)
                  .allowed
           || text_equal(path, request->root.directory.path)
           || REFUSE(err, "%s cannot be changed, as the policy says 'readonly'", request->path);
}

/* Finds the canonical path. For a change, a link as the last name stays as it is, so that it can be refused. */
static bool locate(const struct request *request, const char **canonical, struct error *err)
{
    struct arena *arena = request->arena;
    bool writing = request->verb >= VERB_WRITE;
    const char *path = NULL;
    if (!decode_url(request, &path, err))
        return false;
    if (text_starts(path, "~/"))
        return REFUSE(err, "%s: '~' is not expanded here; for a directory of that name, write './~'", path);
    char *whole = path_join(arena, request->root.directory.path, path);
    bool slash = false;
    for (size_t length = strlen(whole); length > 1 && whole[length - 1] == '/'; slash = true)
        whole[--length] = '\0';
    bool by_name = writing && !glob_list_match(". ..", path_name(whole));
    const struct resolved_path *place = resolve_path(arena, by_name ? path_parent(arena, whole) : whole);
    *canonical = by_name ? path_join(arena, place->path, path_name(whole)) : place->path;
    if (!check_allowed(request, *canonical, writing, err))
        return false;
    if (place->climbs)
        return REFUSE(err, "%s has a '..' after a name that does not exist", request->path);
    errno = place->error;
    if (slash && !errno && request->verb != VERB_WRITE) {
        const struct resolved_path *last = resolve_path(arena, *canonical);
        errno = !last->error && !last->links && !S_ISDIR(last->mode) ? ENOTDIR : 0;
    }
    errno = slash && request->verb == VERB_WRITE ? EISDIR : errno;
    return !errno || errno == ENOENT;
}

static void print_item(const struct request *request, const char *directory, const char *name, struct stat status,
                       struct text *json)
{
    struct arena *arena = request->arena;
    struct error ignored;
    const char *path = path_join(arena, directory, name);
    bool link = S_ISLNK(status.st_mode);
    bool hidden = !check_allowed(request, path, false, &ignored);
    /* What a link leads to is shown only from a handle opened beneath the root. */
    const char *target = link ? resolve_path(arena, path)->path : NULL;
    CLOSING int handle =
        link && check_allowed(request, target, false, &ignored) ? root_open(&request->root, target, O_PATH) : -1;
    if (handle >= 0 && fstat(handle, &status) != 0)
        status.st_mode = S_IFLNK;
    const char *kind = hidden                    ? "hidden"
                       : S_ISREG(status.st_mode) ? "file"
                       : S_ISDIR(status.st_mode) ? "directory"
                       : S_ISLNK(status.st_mode) ? "link"
                                                 : "other";
    bool sized = text_equal(kind, "file");
    if (!request->json) {
        (void)printf("%-9s %12s  %s\n", kind, sized ? arena_format(arena, "%lld", (long long)status.st_size) : "-",
                     text_visible(arena, name));
        return;
    }
    json_open(json, NULL, "{");
    json_string(json, "name", name);
    json_string(json, "kind", kind);
    if (sized)
        json_number(json, "size", status.st_size);
    else
        json_string(json, "size", NULL);
    json_boolean(json, "link", link);
    text_add(json, "}");
}

static bool list(const struct request *request, const char *path)
{
    CLOSING int handle = root_open(&request->root, path, O_PATH | O_DIRECTORY);
    struct directory directory = {handle, path};
    struct text json = {.arena = request->arena};
    struct stat status;
    char **names = NULL;
    if (handle < 0 || !directory_list(request->arena, &directory, &names))
        return false;
    json_open(&json, NULL, "[");
    for (; *names; names++) {
        if (directory_status(&directory, *names, &status))
            print_item(request, path, *names, status, &json);
        else if (errno != ENOENT)
            return false;
    }
    return !request->json || printf("%s]\n", json.data) >= 0;
}

static bool perform(const struct request *request, const char *path)
{
    switch (request->verb) {
    case VERB_RESOLVE:
        /* A program reads this, and must get the path's very bytes. */
        return puts(isatty(STDOUT_FILENO) ? text_visible(request->arena, path) : path) >= 0;
    case VERB_READ:
        return root_read(&request->root, path, STDOUT_FILENO);
    case VERB_LS:
        return list(request, path);
    case VERB_WRITE:
        return root_write(request->arena, &request->root, path, STDIN_FILENO, !request->new, request->private);
    case VERB_APPEND:
        return root_append(&request->root, path, STDIN_FILENO);
    case VERB_RM:
        break;
    }
    return root_remove(request->arena, &request->root, path);
}

bool run_fs(struct context *context, int *status, struct error *err)
{
    /* Nothing runs, so the kernel's Landlock is of no account. */
    struct launch launch = {.context = context, .dry = true, .abi = ABI_NEWEST};
    struct request request = {.arena = context->host.arena, .plan = &launch.plan};
    const char *path = NULL;
    *status = 0;
    if (!read_words(context->options.operands, &request, err) || !context_load(context, err)
        || !launch_plan(&launch, err))
        return false;
    const struct resolved_path *root = context->policy.top.first[KEY_ROOT]->place;
    request.root.directory = (struct directory){resolved_reopen(root, O_PATH), root->path};
    if (request.root.directory.handle < 0)
        return FAIL(err, "cannot open the root %s: %m", root->path);
    /* Root that stays root keeps its capabilities, without which a replaced file would lose its owner. */
    if (context->user.switches && (!privileges_switch_user(&context->user, err) || !privileges_drop(err)))
        return false;
    err->status = 0;
    if (locate(&request, &path, err) && perform(&request, path) && fflush(stdout) == 0)
        return true;
    if (err->status)
        return false;
    const char *verb = choice_name(request.arena, "resolve|read|list|write|append to|remove", request.verb);
    if (errno == ELOOP)
        return REFUSE(err, "cannot %s %s: a symlink stands where none may be followed", verb, request.path);
    return FAIL_WITH(err, STATUS_NO, NULL, "cannot %s %s: %s", verb, request.path,
                     errno == ENXIO ? "it is not a regular file" : strerror(errno));
}
