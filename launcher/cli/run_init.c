/* `stile init`: a short policy that fits the project in the working directory. */
#include "launcher/cli/advice.h"
#include "launcher/cli/subcommands.h"
#include "launcher/system/atomic_file.h"
#include "launcher/system/digest.h"
#include "launcher/system/message.h"

#include <errno.h>
#include <limits.h>

enum { SUBDIRECTORIES_MAX = 200 };

static const struct {
    const char *profile, *signs;
} kinds[] = {
    {"python", "pyproject.toml setup.cfg requirements*.txt Pipfile tox.ini .python-version pyvenv.cfg *.py"},
    {"node", "package.json .nvmrc .node-version"},
    {"rust", "Cargo.toml rust-toolchain*"},
    {"go", "go.mod go.work"},
    {"java", "pom.xml build.gradle* settings.gradle* *.java"},
};

static const char examples[] =
    "\n# The network is off. Open a port here, or for one launch: stile --connect 443 -- COMMAND\n"
    "# connect = 443\n"
    "\n# A secret goes only to a listed, high-tier program. After editing: stile pin && stile trust\n"
    "# [secret DEPLOY_TOKEN]\n"
    "# env = DEPLOY_TOKEN\n"
    "# file = ~/.config/example/token\n"
    "#\n"
    "# [program deploy]\n"
    "# path = ./deploy.sh\n"
    "# tier = high\n"
    "# args = staging\n"
    "# secret = DEPLOY_TOKEN\n"
    "# workdir = copy      # it starts among reviewed files alone; 'with' adds more\n"
    "# data = -dist        # what it deploys\n"
    "# connect = deploy.example.com\n";

struct project {
    struct arena *arena;
    struct directory directory;
    const char *signs[COUNT(kinds)]; /* For each kind, the file that showed it. */
    bool git;
    const char *outer_git; /* The repository's directory, where that is outside the root. */
    const char *pointer;   /* A worktree's `commondir` file, which tells git where to find hooks and settings. */
    struct text uses;
};

static void look_for_signs(struct project *project, const struct directory *directory, const char *prefix)
{
    char **names = NULL;
    if (!directory_list(project->arena, directory, &names))
        return;
    for (char **name = names; *name; name++)
        for (size_t i = 0; i < COUNT(kinds); i++)
            if (!project->signs[i] && glob_list_match(kinds[i].signs, *name))
                project->signs[i] = path_join(project->arena, prefix, *name);
    for (size_t i = 0; !*prefix && names[i] && i < SUBDIRECTORIES_MAX; i++) {
        struct directory child;
        if (!glob_list_match(".git node_modules vendor", names[i])
            && directory_enter(project->arena, directory, names[i], 0, &child)) {
            look_for_signs(project, &child, names[i]);
            directory_close(&child);
        }
    }
}

/* The place that one of git's one-line files points to, or NULL. */
static const struct resolved_path *follow_pointer(struct arena *arena, const char *directory, const char *name,
                                                  const char *prefix)
{
    struct bytes bytes;
    if (!file_read_path(arena, path_join(arena, directory, name), PATH_MAX, &bytes) || !text_starts(bytes.data, prefix))
        return NULL;
    const char *target = bytes.data + strlen(prefix);
    return resolve_path(arena, path_join(arena, directory, arena_copy(arena, target, strcspn(target, "\r\n"))));
}

/* A sandbox may have written the .git file, so it counts only if the repository points back at this checkout. */
static const char *find_outer_git(struct arena *arena, const char *root, const char **pointer)
{
    const struct resolved_path *own = follow_pointer(arena, root, ".git", "gitdir: ");
    struct bytes config;
    if (!own || own->error || path_covers(root, own->path))
        return NULL;
    const struct resolved_path *back = follow_pointer(arena, own->path, "gitdir", "");
    const struct resolved_path *common = follow_pointer(arena, own->path, "commondir", "");
    if (back && common) {
        *pointer = path_join(arena, own->path, "commondir");
        bool sound = text_equal(back->path, path_join(arena, root, ".git"))
                     && text_equal(path_join(arena, common->path, "worktrees"), path_parent(arena, own->path));
        return sound ? common->path : NULL;
    }
    const char *line = file_read_path(arena, path_join(arena, own->path, "config"), POLICY_FILE_MAX, &config)
                           ? strstr(config.data, "worktree = ")
                           : NULL;
    line = line ? line + strlen("worktree = ") : NULL; /* A submodule. */
    return line && text_equal(path_normalize(arena, own->path, arena_copy(arena, line, strcspn(line, "\n"))), root)
               ? own->path
               : NULL;
}

static void add_line(struct text *text, bool active, const char *key, const char *value, const char *comment)
{
    const char *line = value_line(text->arena, key, value);
    if (line)
        text_add(text, arena_format(text->arena, "%s%-*s%s%s\n", active ? "" : "# ", comment ? 24 : 0, line,
                                    comment ? " # " : "", comment ? text_visible(text->arena, comment) : ""));
}

static void add_use(struct project *project, struct text *text, const char *profile, const char *sign)
{
    add_line(text, true, "use", profile, arena_format(project->arena, "found %s", sign));
    text_add(&project->uses, arena_format(project->arena, "%s%s", project->uses.length ? ", " : "", profile));
}

static void add_hole(const struct project *project, struct text *text, bool active, const char *key, const char *name)
{
    struct stat status = {0};
    const struct resolved_path *file =
        resolve_path(project->arena, path_join(project->arena, project->directory.path, name));
    CLOSING int handle = resolved_reopen(file, O_PATH);
    if (file->error == ENOTDIR || (text_equal(key, "hide") && S_ISDIR(file->mode)))
        return; /* In a worktree .git is a file; and a directory called .env is a virtualenv. */
    if (file->links || (S_ISREG(file->mode) && fstat(handle, &status) == 0 && status.st_nlink > 1))
        add_line(text, false, key, name, "a link cannot be covered");
    else
        add_line(text, active, key,
                 file->error || text_equal(key, "hide") ? arena_format(project->arena, "-%s", name) : name,
                 text_equal(key, "hide")           ? "keep it in .gitignore, or 'git add -A' stops at it"
                 : text_equal(name, ".git/config") ? "so run 'git remote add' and 'git push -u' outside"
                                                   : NULL);
}

static struct bytes compose(struct project *project, bool holes)
{
    struct arena *arena = project->arena;
    struct text text = {.arena = arena};
    text_add(&text, "# Commands run by stile can use this directory and the system's programs, and nothing else.\n"
                    "# 'stile --explain -- COMMAND' suggests lines to add; 'man stile.policy' lists the keys.\n"
                    "# After any edit, run 'stile trust'.\n"
                    "format = 1\nroot = .\n");
    if (project->git)
        add_use(project, &text, "git", ".git");
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (project->signs[i])
            add_use(project, &text, kinds[i].profile, project->signs[i]);
    if (project->outer_git)
        add_line(&text, true, "write", project->outer_git, "this checkout's repository");

    text_add(&text, "\n# What runs later outside the fence stays read-only. A leading '-' means: if it exists.\n");
    text_add(&text,
             holes ? "" : "# These lines need user namespaces, which this machine forbids; see stile-security(7).\n");
    for (const char *const *name = advice_run_outside; *name; name++)
        add_hole(project, &text, holes, "protect", *name);
    if (project->outer_git) {
        add_hole(project, &text, holes, "protect", ".git");
        add_hole(project, &text, holes, "protect", path_join(arena, project->outer_git, "hooks"));
        add_hole(project, &text, holes, "protect", path_join(arena, project->outer_git, "config"));
        if (project->pointer)
            add_hole(project, &text, holes, "protect", project->pointer);
    }
    add_line(&text, holes, "protect", POLICY_NAME, NULL);
    add_hole(project, &text, holes, "hide", ".env");
    text_add(&text, examples);
    return (struct bytes){text.data, text.length};
}

bool run_init(struct arena *arena, const struct options *options, const struct request *request, int *status,
              struct error *err)
{
    struct loaded_policy loaded = {0};
    const struct policy_file *file = &loaded.file;
    struct project project = {.arena = arena, .uses.arena = arena};
    struct stat ignored;
    struct error reason;
    const char *path = NULL;
    *status = 0;
    if (!request_path(arena, request, POLICY_NAME, &path, err)
        || !state_find(arena, request, &loaded.stores.state, err))
        return false;
    if (!directory_open(arena, request->directory, 0, &project.directory))
        return FAIL(err, "cannot open %s: %m", request->directory);
    if (request->home && path_covers(request->directory, resolve_path(arena, request->home)->path))
        return FAIL(err,
                    "%s cannot be a root, as it holds your whole home; run 'stile init' in a project's own directory",
                    request->directory);
    if (directory_status(&project.directory, POLICY_NAME, &ignored))
        return FAIL(err, "%s already exists, and init never overwrites; see it with 'stile check'", path);
    project.git = directory_status(&project.directory, ".git", &ignored);
    project.outer_git = find_outer_git(arena, request->directory, &project.pointer);
    look_for_signs(&project, &project.directory, "");
    bool holes = sandbox_has_namespaces(arena);

    loaded.file =
        (struct policy_file){.name = POLICY_NAME, .path = resolve_path(arena, path), .bytes = compose(&project, holes)};
    if (!load_parse(arena, request, &options->overrides.keys, &loaded, &reason)
        || !load_resolve(arena, request, &loaded, &reason))
        return FAIL(err, "%s cannot be a root, so run 'stile init' in a project's own directory: %s",
                    request->directory, reason.text);
    if (!file_publish(&project.directory, POLICY_NAME, file->bytes, DEFFILEMODE, false))
        return FAIL(err, "cannot write %s: %m", path);
    if (!trust_record(arena, &loaded.stores.state, file->path, file->bytes, err))
        return false;
    struct audit_log log = load_audit_log(&loaded, NULL);
    audit_note(
        arena, &log,
        &(struct audit_event){.action = "trust", .result = "trusted", .digest = digest_bytes(arena, file->bytes)});

    PRINT(arena, "wrote and trusted %s", path);
    PRINT(arena, "  commands can use this directory and the system's programs, with no network and no secrets");
    if (project.uses.length)
        PRINT(arena, "  profiles: %s", project.uses.data);
    if (project.outer_git)
        PRINT(arena, "  they can also write this checkout's repository, %s", project.outer_git);
    for (const char *above = request->directory; !project.git && above[1];) {
        above = path_parent(arena, above);
        project.git = !resolve_path(arena, path_join(arena, above, ".git"))->error;
        if (project.git)
            PRINT(arena, "  the repository %s is outside this root; for git to work, run init there instead", above);
    }
    if (!holes)
        PRINT(arena, "  this machine forbids user namespaces, so 'protect' and 'hide' are commented out");
    PRINT(arena, "next: 'stile -- COMMAND' runs one, 'stile check' shows the plan, and --explain helps with a denial");
    return true;
}
