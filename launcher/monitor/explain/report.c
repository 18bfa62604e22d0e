/* The report of --explain. Below its heading every line is valid in a policy: what must not be pasted is a comment. */
#include "launcher/monitor/explain/denials.h"
#include "launcher/prepare/suggest_grant.h"
#include "launcher/system/file.h"

#include <unistd.h>

struct report {
    struct launch *launch;
    struct arena *arena;
    struct text lines, comments;
    struct table offered;
};

static void add(struct report *report, const char *line, const char *what)
{
    struct arena *arena = report->arena;
    const struct secrets *secrets = &report->launch->secrets;
    if (line && !text_equal(secrets_conceal(arena, secrets, line), line))
        line = NULL;
    if (line && table_put(arena, &report->offered, line, line))
        return;
    what = text_visible(arena, arena_format(arena, "%.1000s", secrets_conceal(arena, secrets, what)));
    text_add(line ? &report->lines : &report->comments,
             line ? arena_format(arena, "%-30s # %s\n", line, what) : arena_format(arena, "# %s\n", what));
}

static void add_path(struct report *report, const struct suggestion *item)
{
    struct context *context = report->launch->context;
    struct arena *arena = report->arena;
    const char *what =
        item->count > 1 ? arena_format(arena, "%s, and %zu more", item->example, item->count - 1) : item->example;
    struct offer offer = offer_for(context, report->launch->program, item->path, item->access);
    const char *reason = "a policy cannot spell that name; grant a directory above it";
    if (suggest_risk(&context->site, item->path, item->access) == RISK_NEVER)
        reason = path_covers("/proc", item->path)
                     ? "/proc is never writable"
                     : "it would open too much, or a secret; grant a narrower place that exists";
    if (!offer.line)
        add(report, NULL, arena_format(arena, "%s: no line is offered, as %s", what, reason));
    else if (offer.warning)
        add(report, NULL, arena_format(arena, "%s (%s)", offer_text(arena, offer), what));
    else
        add(report, offer.line, what);
}

void denials_report(struct denials *denials)
{
    struct launch *launch = denials->launch;
    struct context *context = launch->context;
    struct arena *arena = context->host.arena;
    struct report report = {.launch = launch, .arena = arena, .lines.arena = arena, .comments.arena = arena};
    size_t total = denials->path_count + denials->remark_count;
    offer_prepare(context);
    size_t folded = suggest_fold(arena, &context->site, denials->paths, denials->path_count);
    for (size_t i = 0; i < folded; i++)
        add_path(&report, &denials->paths[i]);
    for (size_t i = 0; i < denials->remark_count; i++)
        add(&report, denials->remarks[i].line, denials->remarks[i].what);

    const char *where = context_where_to_add(context, launch->program);
    const char *advice =
        report.lines.length
            ? arena_format(arena, "; if the command needs them, put these lines %s and run 'stile trust'", where)
            : "";
    host_say(arena, total
                        ? arena_format(arena, "%zu access%s denied%s:", total, total == 1 ? " was" : "es were", advice)
                        : "nothing was denied");
    text_add_bytes(&report.lines, report.comments.data, report.comments.length);
    (void)!file_write(STDERR_FILENO, (struct bytes){report.lines.data, report.lines.length});
}
