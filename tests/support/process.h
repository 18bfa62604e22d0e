/*
 * Running commands. Each has a session of its own, default signal handling, and no descriptor but the standard three
 * and those that the test opened without O_CLOEXEC. A wait of more than a minute fails the test, and so does a
 * sanitizer's report.
 */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include "support/test.h"

#include <sys/types.h>

enum { EXIT_SANITIZER = 99 };

struct result {
    const char *command;
    pid_t pid;
    int status; /* as a shell reports it: 128+N after signal N */
    int signal; /* the signal that killed this very process, or 0 */
    const char *out;
    const char *err;
    size_t out_size; /* for output that holds NUL bytes */
};

/* Runs a line with /bin/sh, with an empty stdin. Start it with "exec" where the PID or a fatal signal matters. */
struct result run(const char *format, ...) PRINTF_LIKE(1);

/* Runs a program from PATH with no shell between: run_words("stile", "--", "probe", "arguments", "two words"). */
#define run_words(...) run_argv((const char *const[]){__VA_ARGS__, NULL})
struct result run_argv(const char *const *argv);

struct capture {
    int fd;
    char *bytes;
    size_t size;
    size_t capacity;
};

struct process {
    const char *command;
    pid_t pid;
    int pidfd;
    int input; /* a pipe to its stdin, or the terminal's master side */
    struct capture out;
    struct capture err;
    size_t awaited;
    bool on_terminal;
};

/* As run and run_argv, in the background, with a stdin that stays open until finish. */
struct process *start(const char *format, ...) PRINTF_LIKE(1);
struct process *start_argv(const char *const *argv);
/* On a new controlling terminal of 80 by 24. All that it shows, the echo too, lands in `out`, with CRLF line ends. */
struct process *start_on_terminal(const char *format, ...) PRINTF_LIKE(1);

void send_input(struct process *process, const char *format, ...) PRINTF_LIKE(2);
/* Waits for `expected` on stdout, after what the last call found. Returns all of stdout so far. */
const char *await_output(struct process *process, const char *expected);
/* Waits for `expected` anywhere on stderr. Returns all of stderr so far. */
const char *await_error(struct process *process, const char *expected);
/* Closes its stdin, unless that is a terminal, and waits for it to end. What it left running is not waited for. */
struct result finish(struct process *process);
/* Sends a signal to that one process, then finishes it. */
struct result stop(struct process *process, int signal_number);

/* For any process that the test started, however indirectly. A zombie counts as ended. */
bool is_running(pid_t pid);
void await_end(pid_t pid);
void await_path(const char *path);

/* The command, its status and its output, as failures show them. */
const char *describe(struct result result);

/* For the harness itself. capture_more reads once, and closes the descriptor at its end. */
bool capture_more(struct capture *capture);
void end_children_of(pid_t parent);

#endif
