#include "launcher/monitor/explain/denials.h"

enum { DENIALS_MAX = 200000 };

static const char *keep(const struct denials *denials, const char *text)
{
    return text ? arena_copy(denials->arena, text, strlen(text)) : NULL;
}

/* A lasting copy of `what`, the first time that it is seen; else NULL. */
static const char *first_time(struct denials *denials, const char *what)
{
    if (denials->seen.count >= DENIALS_MAX || table_get(&denials->seen, what))
        return NULL;
    what = keep(denials, what);
    table_put(denials->arena, &denials->seen, what, what);
    return what;
}

void denials_remark(struct denials *denials, const char *line, const char *what)
{
    struct arena *arena = denials->arena;
    if ((what = first_time(denials, what)))
        *PUSH(arena, denials->remarks, denials->remark_count) = (struct remark){keep(denials, line), what};
}

void denials_add_path(struct denials *denials, struct arena *scratch, const struct resolved_path *file,
                      enum access access, bool in_parent, const char *verb)
{
    struct arena *arena = denials->arena;
    const struct plan *plan = denials->plan;
    const char *path = in_parent ? path_parent(scratch, file->path) : file->path;
    const char *what = arena_format(scratch, "%s %s", verb, file->path);
    struct verdict verdict = plan_judge_resolved(plan, file, access);
    if (!verdict.allowed && verdict.entry) {
        if (first_time(denials, arena_format(scratch, "%p", (const void *)verdict.entry))) /* Once for each hole. */
            denials_remark(denials, NULL,
                           arena_format(scratch, "%s: denied on purpose, by '%s = %s' (%s)", what,
                                        key_row(verdict.entry->key)->name, verdict.entry->text,
                                        origin_text(scratch, &verdict.entry->origin)));
    } else if (glob_list_match("/proc/[0-9]*/environ /proc/[0-9]*/mem /proc/[0-9]*/maps /proc/[0-9]*/auxv", path)) {
        denials_remark(denials, NULL, "read the memory or environment of a process outside: no line allows that");
    } else if (!plan_judge(plan, path, access).allowed && (what = first_time(denials, what))) {
        /* What the plan allows failed for some other reason, such as the file's mode. */
        *PUSH(arena, denials->paths, denials->path_count) = (struct suggestion){keep(denials, path), access, what, 1};
    }
}
