/* fexecve fixes the inode, not its bytes. So a pinned program that a sandbox can write runs from a copy. */
#include "launcher/prepare/pin.h"
#include "launcher/prepare/vet.h"
#include "launcher/system/file.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>

enum { MEMFD_EXECUTABLE = 0x10 }; /* MFD_EXEC, from Linux 6.3. */

/* Goes before a shell script's first line, which keeps the line numbers and leaves the `#!` a comment. */
#define START_VARIABLE "STILE_START"
static const char return_to_start[] = "cd -P -- \"$" START_VARIABLE "\" || exit 125; unset " START_VARIABLE " OLDPWD; ";

struct sealing {
    struct arena *arena;
    struct quarters *quarters;
    struct plan *plan;
    struct pinning pinning;
    struct bytes head;
    const char *path; /* The entry's. */
    struct vetted_program *vetted;
};

static bool hash(struct sealing *sealing, int copy, struct error *err)
{
    return pin_compute(&sealing->pinning, sealing->vetted->file, sealing->head, copy, &sealing->vetted->digest, err);
}

static bool seal_in_memory(struct sealing *sealing, struct error *err)
{
    const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    const char *name = arena_format(sealing->arena, "%.200s", path_name(sealing->path));
    int copy = memfd_create(name, flags | MEMFD_EXECUTABLE);
    if (copy < 0 && errno == EINVAL)
        copy = memfd_create(name, flags);
    if (copy < 0)
        return FAIL(err, "cannot make an executable memfd for %s: %m; is vm.memfd_noexec 2?", sealing->path);
    if (!hash(sealing, copy, err))
        return false;
    sealing->vetted->file = resolve_handle(sealing->arena, copy, NULL);
    sealing->vetted->form = "a sealed copy in memory";
    return (!sealing->vetted->file->error
            && fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0)
           || FAIL(err, "cannot seal the copy of %s: %m", sealing->path);
}

static void widen_base(struct sealing *sealing, const char *directory)
{
    const char *base = sealing->pinning.base ? sealing->pinning.base : directory;
    sealing->pinning.base = arena_copy(sealing->arena, base, path_common_length(base, directory));
}

static const char *copy_of(const struct sealing *sealing, const char *path)
{
    return path_join(sealing->arena, sealing->quarters->own.path, pin_copy_path(&sealing->pinning, path));
}

/* Makes the private tree, and copies into it the `with` files and, after `prefix` if that is given, the program. */
static bool fill_tree(struct sealing *sealing, const char *prefix, struct error *err)
{
    const struct resolved_path *tree = NULL;
    if (prefix)
        widen_base(sealing, path_parent(sealing->arena, sealing->path));
    FOR_EACH (with, sealing->pinning.program->first[KEY_WITH])
        widen_base(sealing, path_parent(sealing->arena, with->place->written));
    if (!quarters_make_directory(sealing->quarters, PIN_TREE, &tree, err))
        return false;
    plan_grant(sealing->arena, sealing->plan, "pinned copies", tree, ACCESS_READ | ACCESS_EXEC);
    if (sealing->quarters->dry)
        return hash(sealing, -1, err);
    sealing->pinning.quarters = sealing->quarters;
    CLOSING int copy = prefix ? quarters_make_file(sealing->quarters, pin_copy_path(&sealing->pinning, sealing->path),
                                                   S_IRUSR | S_IXUSR)
                              : -1;
    if (prefix && (copy < 0 || !file_write(copy, (struct bytes){prefix, strlen(prefix)})))
        return FAIL(err, "cannot copy %s to %s: %m", sealing->path, tree->path);
    return hash(sealing, copy, err);
}

/*
 * Deployment scripts `cd "$(dirname "$0")"`, so $0 must lead to the real place. The shell starts in the private tree
 * on a relative path, opens the copy, and its first command returns to where that same path names the original.
 */
static bool seal_shell_script(struct sealing *sealing, struct error *err)
{
    struct vetted_program *vetted = sealing->vetted;
    const char *start = vetted->directory->path;
    widen_base(sealing, start);
    if (!fill_tree(sealing, return_to_start, err)
        || !quarters_make_directory(sealing->quarters, pin_copy_path(&sealing->pinning, start), &vetted->directory,
                                    err))
        return false;
    struct text relative = {.arena = sealing->arena};
    for (size_t length = strlen(start); length > strlen(sealing->pinning.base);
         length = path_parent_length(start, length))
        text_add(&relative, "../");
    text_add(&relative, relative.length ? "" : "./");
    text_add(&relative, path_beneath(sealing->pinning.base, sealing->path));
    vetted->words[0] = relative.data;
    vetted->form = "a private copy, with its real place in $0";
    plan_set_variable(sealing->arena, sealing->plan, START_VARIABLE, start, NULL);
    return true;
}

/* Where the copy of what `word` names would lie, if a `with` line covers it under any of its spellings; else NULL. */
static const char *copy_named_by(const struct sealing *sealing, const char *word)
{
    struct arena *arena = sealing->arena;
    const struct resolved_path *start = sealing->vetted->directory;
    const char *const spellings[] = {path_normalize(arena, start->written, word),
                                     path_normalize(arena, start->path, word),
                                     resolve_path(arena, path_join(arena, start->path, word))->path};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        FOR_EACH (with, sealing->pinning.program->first[KEY_WITH]) {
            const char *tree =
                path_covers(with->place->written, spellings[i]) ? with->place->written : with->place->path;
            if (path_covers(tree, spellings[i]))
                return copy_of(sealing, path_join(arena, with->place->written, path_beneath(tree, spellings[i])));
        }
    }
    return NULL;
}

static bool has_copy(const struct sealing *sealing, const char *word, size_t length)
{
    word = arena_copy(sealing->arena, word, length);
    const char *copy = copy_named_by(sealing, word);
    if (copy && sealing->quarters->dry) /* No copies were made, and nothing will run. */
        copy = path_join(sealing->arena, sealing->vetted->directory->path, word);
    int error = copy ? resolve_path(sealing->arena, copy)->error : ENOENT;
    return error != ENOENT && error != ENOTDIR && error != ENAMETOOLONG;
}

/*
 * A binary such as python or make is told its code by an argument. One that leads into what the pin covers must name
 * the copy, or nothing. Whether the original exists has no say in that: it is the adversary's.
 */
static bool point_at_copy(struct sealing *sealing, char **word, struct error *err)
{
    if (**word == '-' || !**word || strlen(*word) >= PATH_MAX)
        return true;
    bool enters = has_copy(sealing, *word, strlen(*word));
    for (const char *slash = *word; !enters && (slash = strchr(slash + 1, '/'));)
        enters = has_copy(sealing, *word, (size_t)(slash - *word));
    const char *copy = enters ? copy_named_by(sealing, *word) : *word;
    if (!copy)
        return REFUSE_AT(err, sealing->pinning.program, "the argument %s leads into what the pin covers, and out again",
                         *word);
    *word = (char *)copy;
    return true;
}

static bool seal_in_tree(struct sealing *sealing, bool script, bool copied, struct error *err)
{
    struct vetted_program *vetted = sealing->vetted;
    if (!fill_tree(sealing, copied ? "" : NULL, err))
        return false;
    vetted->form = copied ? "a copy in a private tree" : "its own file, with copies of the 'with' files";
    if (script) {
        vetted->words[0] = (char *)copy_of(sealing, sealing->path);
        return true;
    }
    for (char **word = vetted->words + 1; *word; word++)
        if (!point_at_copy(sealing, word, err))
            return false;
    if (copied && !sealing->quarters->dry)
        vetted->file = resolve_open(sealing->arena, copy_of(sealing, sealing->path), O_PATH);
    errno = vetted->file->error;
    return !errno || FAIL(err, "cannot open the copy of %s: %m", sealing->path);
}

bool seal_program(struct quarters *quarters, struct plan *plan, struct bytes head, const struct script *script,
                  struct vetted_program *vetted, struct error *err)
{
    const struct context *context = quarters->context;
    const struct section *program = plan->program;
    const struct entry *path = program->first[KEY_PATH];
    const struct entry *pin = program->first[KEY_SHA256];
    struct sealing sealing = {context->host.arena,  quarters, plan, {.context = context, .program = program}, head,
                              path->place->written, vetted};
    bool with = program->first[KEY_WITH] != NULL;
    bool confirmed = section_number(program, KEY_CONFIRM, false);
    const char *need = !pin && (with || confirmed || program_is_high(program)) ? pin_needed(context, program) : NULL;
    if (need)
        return REFUSE_AT(err, program, "program %s must be pinned, as %s; read %s, then run 'stile pin %s'",
                         program->name, need, path->text, program->name);

    bool copied = pin && (site_writer(plan->site, path->place) || (with && script->interpreter));
    bool sealed = true;
    if (!copied) /* Listing a program is leave to execute it. */
        *PUSH(sealing.arena, plan->rules, plan->rule_count) =
            (struct rule){.entry = path, .place = vetted->file, .access = ACCESS_READ | ACCESS_EXEC};
    if (with || (copied && script->interpreter && !script->shell))
        sealed = seal_in_tree(&sealing, script->interpreter != NULL, copied, err);
    else if (copied)
        sealed = script->shell ? seal_shell_script(&sealing, err) : seal_in_memory(&sealing, err);
    else if (pin || confirmed || (program_is_high(program) && head.length))
        sealed = hash(&sealing, -1, err);
    return sealed
           && (!pin || text_equal(pin->text, vetted->digest)
               || REFUSE_AT(err, pin,
                            "%s%s has changed since it was pinned: its sha256 is %.12s, not %.12s; review "
                            "the change, then run 'stile pin %s'",
                            path->text, with ? ", or a 'with' file," : "", vetted->digest, pin->text, program->name));
}
