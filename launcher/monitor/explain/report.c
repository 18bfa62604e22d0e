/* The report of --explain. Below its heading every line is valid in a policy: what must not be pasted is a comment. */
#include "launcher/monitor/explain/denials.h"
#include "launcher/system/file.h"
#include "launcher/system/message.h"

#include <unistd.h>

struct report {
    const struct denials *denials;
    const struct mask *mask;
    struct arena *arena;
    struct text lines, comments;
    struct table offered;
};

static void add(struct report *report, const char *line, const char *what)
{
    struct arena *arena = report->arena;
    if (line && !text_equal(mask_string(arena, report->mask, line), line))
        line = NULL;
    if (line && table_put(arena, &report->offered, line, line))
        return;
    what = text_visible(arena, arena_format(arena, "%.1000s", mask_string(arena, report->mask, what)));
    text_add(line ? &report->lines : &report->comments,
             line ? arena_format(arena, "%-30s # %s\n", line, what) : arena_format(arena, "# %s\n", what));
}

static void add_path(struct report *report, const struct suggestion *item)
{
    const struct suggester *suggester = &report->denials->suggester;
    struct arena *arena = report->arena;
    const char *what =
        item->count > 1 ? arena_format(arena, "%s, and %zu more", item->example, item->count - 1) : item->example;
    struct remedy remedy = suggest_remedy(arena, suggester, report->denials->plan->program, item->path, item->access);
    const char *reason = "a policy cannot spell that name; grant a directory above it";
    if (suggest_risk(suggester, item->path, item->access) == RISK_NEVER)
        reason = path_covers("/proc", item->path)
                     ? "/proc is never writable"
                     : "it would open too much, or a secret; grant a narrower place that exists";
    if (!remedy.line)
        add(report, NULL, arena_format(arena, "%s: no line is offered, as %s", what, reason));
    else if (remedy.warning)
        add(report, NULL, arena_format(arena, "%s (%s)", suggest_text(arena, remedy), what));
    else
        add(report, remedy.line, what);
}

void denials_report(struct denials *denials, const struct mask *mask)
{
    struct arena *arena = denials->arena;
    struct report report = {
        .denials = denials, .mask = mask, .arena = arena, .lines.arena = arena, .comments.arena = arena};
    size_t total = denials->path_count + denials->remark_count;
    size_t folded = suggest_fold(arena, &denials->suggester, denials->paths, denials->path_count);
    for (size_t i = 0; i < folded; i++)
        add_path(&report, &denials->paths[i]);
    for (size_t i = 0; i < denials->remark_count; i++)
        add(&report, denials->remarks[i].line, denials->remarks[i].what);

    if (total && denials->plan->resolved->policy->isolate && !denials->plan->isolation.line)
        add(&report, NULL, ISOLATION_FORBIDDEN);

    const char *where = suggest_where(arena, denials->plan->resolved, denials->plan->program);
    const char *advice =
        report.lines.length
            ? arena_format(arena, "; if the command needs them, put these lines %s and run 'stile trust'", where)
            : "";
    message_say(arena,
                total ? arena_format(arena, "%zu access%s denied%s:", total, total == 1 ? " was" : "es were", advice)
                      : "nothing was denied");
    text_add_bytes(&report.lines, report.comments.data, report.comments.length);
    (void)!file_write(STDERR_FILENO, (struct bytes){report.lines.data, report.lines.length});
}
