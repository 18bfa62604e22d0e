#include "policy/plan/suggest.h"

#include <stdlib.h>

// clang-format off
static const char *const credentials_in_home[] = {
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".npmrc", ".yarnrc.yml", ".netrc", ".pypirc", ".pgpass",
    ".my.cnf", ".git-credentials", ".vault-token", ".terraformrc", ".terraform.d", ".password-store", ".mozilla",
    ".claude.json", ".claude/.credentials.json", ".bash_history", ".zsh_history", ".cargo/credentials",
    ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties", ".config/gh",
    ".config/gcloud", ".config/op", ".config/sops", ".config/pip", ".config/git/credentials", ".config/google-chrome",
    ".config/chromium", ".local/share/keyrings", ".codex/auth.json", ".cache/huggingface/token", NULL,
};
static const char *const credentials_elsewhere[] = {
    "/etc/shadow", "/etc/gshadow", "/etc/sudoers", "/etc/ssh", "/etc/ssl/private", "/run/secrets", "/run/credentials",
};
// clang-format on
static const char credential_names[] =
    ".env .env.* *.key *key.pem *.p12 id_rsa* id_ecdsa* id_ed25519* *credentials* secrets";
static const char run_from_home[] = ".*rc .*profile .zshenv .zlogin .gitconfig .config/git* .config/fish* "
                                    ".config/systemd* .config/autostart* .claude* bin bin/* .local/bin* .cargo/bin*";
static const char run_from_elsewhere[] = "/etc /etc/* /usr /usr/* /opt /opt/* */.git */.git/config */.git/hooks*";
/* Whoever reaches one of these can sign as the user, or run programs outside. */
static const char powerful_sockets[] = "agent.* S.gpg-agent* ssh docker.sock podman.sock containerd.sock bus "
                                       "system_bus_socket private X[0-9]*";

const char *const *suggest_credentials_in_home(void)
{
    return credentials_in_home;
}

const char *access_name(enum access access)
{
    return access == ACCESS_READ    ? "read"
           : access == ACCESS_EXEC  ? "exec"
           : access == ACCESS_WRITE ? "write"
                                    : "socket";
}

static bool overlap(const char *a, const char *b)
{
    return path_covers(a, b) || path_covers(b, a);
}

/* The part of `path` below the real home, or NULL. */
static const char *in_home(const struct resolved_policy *site, const char *path)
{
    return site->home && site->home[1] && path_covers(site->home, path) ? path_beneath(site->home, path) : NULL;
}

static bool is_forbidden(const struct resolved_policy *site, const char *path, enum access access)
{
    if (text_equal(path, "/") || (site->home && path_covers(path, site->home)) || path_covers("/proc", path))
        return true;
    for (size_t i = 0; i < site->reserved_count; i++)
        if (overlap(path, site->reserved[i].place->path))
            return true;
    FOR_EACH (secret, site->policy->secrets)
        FOR_EACH_ENTRY (source, secret)
            if (source->place && (source->key != KEY_COMMAND || access == ACCESS_WRITE)
                && (path_covers(path, source->place->path) || path_covers(path, source->place->written)))
                return true;
    return false;
}

enum risk suggest_risk(const struct resolved_policy *site, const char *path, enum access access)
{
    if (is_forbidden(site, path, access))
        return RISK_NEVER;
    const char *tail = in_home(site, path);
    for (size_t i = 0; tail && credentials_in_home[i]; i++)
        if (tail[1] && overlap(tail, credentials_in_home[i]))
            return RISK_CREDENTIALS;
    for (size_t i = 0; i < site->credential_count; i++)
        if (overlap(path, site->credentials[i]))
            return RISK_CREDENTIALS;
    for (size_t i = 0; i < COUNT(credentials_elsewhere); i++)
        if (overlap(path, credentials_elsewhere[i]))
            return RISK_CREDENTIALS;
    if (strstr(path, "/secrets/")
        || glob_list_match(access == ACCESS_SOCKET ? powerful_sockets : credential_names, path_name(path)))
        return RISK_CREDENTIALS;
    return access == ACCESS_WRITE
                   && ((tail && glob_list_match(run_from_home, tail)) || glob_list_match(run_from_elsewhere, path))
               ? RISK_ESCAPE
               : RISK_NONE;
}

const char *suggest_line(struct arena *arena, const struct resolved_policy *site, const char *path, enum access access)
{
    if (suggest_risk(site, path, access) == RISK_NEVER)
        return NULL;
    const char *tail = in_home(site, path);
    return value_line(arena, access_name(access), tail ? path_join(arena, "~", tail) : path);
}

/* By path, with `/` before every other byte so that a tree stays together; the wider access first. */
static int compare(const void *left, const void *right)
{
    const struct suggestion *a = left;
    const struct suggestion *b = right;
    if (a->access != b->access)
        return (int)b->access - (int)a->access;
    size_t i = 0;
    while (a->path[i] && a->path[i] == b->path[i])
        i++;
    return (a->path[i] == '/' ? 1 : 2 * (unsigned char)a->path[i])
           - (b->path[i] == '/' ? 1 : 2 * (unsigned char)b->path[i]);
}

/* A directory that many unrelated things share is no tree. */
static bool may_fold_into(const struct resolved_policy *site, const char *path, enum access access)
{
    const char *tail = in_home(site, path);
    return access != ACCESS_SOCKET && suggest_risk(site, path, access) == RISK_NONE && !path_covers(path, site->root)
           && !glob_list_match("/dev /home /media /mnt /sys /tmp /usr /var /var/lib /var/log /var/tmp", path)
           && !(tail && glob_list_match(".cache .local .local/share .local/state", tail));
}

/* Folds sorted suggestions of one access, deepest directories first. */
static size_t fold(struct arena *arena, const struct resolved_policy *site, struct suggestion *items, size_t count)
{
    if (count < 2)
        return count;
    const char *tree = arena_copy(arena, items->path, path_common_length(items->path, items[count - 1].path));
    bool named = text_equal(tree, items->path);
    size_t kept = 0;
    size_t subtrees = 0;
    for (size_t start = 0, end = 1; start < count; start = end++) {
        const char *rest = path_beneath(tree, items[start].path);
        const char *child =
            arena_copy(arena, items[start].path, (size_t)(rest - items[start].path) + strcspn(rest, "/"));
        while (*rest && end < count && path_covers(child, items[end].path))
            end++;
        size_t left = fold(arena, site, items + start, end - start);
        subtrees += left == 1 && items[start].count > 2 && text_equal(items[start].path, child);
        memmove(items + kept, items + start, left * sizeof *items);
        kept += left;
    }
    if (named ? suggest_risk(site, tree, items->access) != RISK_NONE
              : (kept < 3 && subtrees < 2) || !may_fold_into(site, tree, items->access))
        return kept;
    /* A few harmless denials must not carry a flagged one into a line that looks harmless too. */
    for (size_t i = 0; i < kept && !named; i++)
        if (suggest_risk(site, items[i].path, items[i].access) != RISK_NONE)
            return kept;
    for (size_t i = 1; i < kept; i++)
        items->count += items[i].count;
    items->path = tree;
    return 1;
}

size_t suggest_fold(struct arena *arena, const struct resolved_policy *site, struct suggestion *suggestions,
                    size_t count)
{
    struct table granted = {0};
    size_t kept = 0;
    if (count)
        qsort(suggestions, count, sizeof *suggestions, compare);
    for (size_t at = 0; at < count;) {
        /* Of each access, take what no line for a wider one already grants. */
        enum access access = suggestions[at].access;
        size_t first = kept;
        for (; at < count && suggestions[at].access == access; at++) {
            const struct suggestion *item = &suggestions[at];
            struct suggestion *cover = kept > first && text_equal(suggestions[kept - 1].path, item->path)
                                           ? &suggestions[kept - 1]
                                           : path_find_cover(&granted, item->path, strlen(item->path));
            if (cover)
                cover->count += item->count;
            else
                suggestions[kept++] = *item;
        }
        kept = first + fold(arena, site, suggestions + first, kept - first);
        for (size_t i = first; i < kept && access != ACCESS_SOCKET; i++)
            if (suggest_risk(site, suggestions[i].path, access) == RISK_NONE)
                table_put(arena, &granted, suggestions[i].path, &suggestions[i]);
    }
    return kept;
}
