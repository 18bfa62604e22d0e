/* stile runs one command inside a fence. commands/launch.c is the table of contents of a launch. */
#include "launcher/cli/subcommands.h"

#include <stdio.h>
#include <unistd.h>

static _Noreturn void run_out_of_memory(void)
{
    static const char message[] = "stile: out of memory\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_FAILED);
}

static bool dispatch(struct context *context, int *status, struct error *err)
{
    static subcommand_function *const functions[SUBCOMMAND_COUNT] = {
        [SUBCOMMAND_LAUNCH] = run_launch,   [SUBCOMMAND_INIT] = run_init,   [SUBCOMMAND_TRUST] = run_trust,
        [SUBCOMMAND_PIN] = run_pin,         [SUBCOMMAND_CHECK] = run_check, [SUBCOMMAND_WHY] = run_why,
        [SUBCOMMAND_APPROVE] = run_approve, [SUBCOMMAND_FS] = run_fs,
    };
    if (context->options.given[OPTION_HELP])
        help_print(context->host.arena);
    else if (context->options.given[OPTION_VERSION])
        (void)puts("stile " STILE_VERSION);
    else if (!functions[context->options.subcommand](context, status, err))
        return false;
    return (fflush(stdout) == 0 && !ferror(stdout)) || FAIL(err, "cannot write to standard output: %m");
}

int main(int argc, char **argv)
{
    static struct arena arena = {.exhausted = run_out_of_memory};
    struct context context = {0};
    struct error err;
    int status = 0;
    if (host_start(&context.host, &arena, argv + (argc > 0), &err)
        && options_parse(&arena, context.host.arguments, &context.options, &err) && dispatch(&context, &status, &err))
        return status;
    host_say(&arena, err.text);
    return err.status;
}
