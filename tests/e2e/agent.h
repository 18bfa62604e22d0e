/* A shell that stays inside one launch, as an agent does, while the test changes things outside. */
#ifndef TESTS_E2E_AGENT_H
#define TESTS_E2E_AGENT_H

#include "support/harness.h"

/* Starts `stile OPTIONS -- sh`, and returns once the shell reads lines. */
static inline struct process *start_agent(const char *options)
{
    struct process *agent = start("exec stile %s -- sh", options);
    send_input(agent, "echo ready\n");
    await_output(agent, "ready\n");
    return agent;
}

/* The shell begins a line, with an empty stdin. Its streams go to files in the root. */
static inline void agent_begin(struct process *agent, const char *line)
{
    send_input(agent, "(%s) </dev/null >.out 2>.err; echo $? >.status; echo ended\n", line);
}

static inline struct result agent_finish(struct process *agent)
{
    await_output(agent, "ended\n");
    const char *out = read_file(".out");
    return (struct result){.command = "the agent's line",
                           .status = (int)strtol(read_file(".status"), NULL, 10),
                           .out = out,
                           .out_size = strlen(out),
                           .err = read_file(".err")};
}

static inline struct result agent_run(struct process *agent, const char *line)
{
    agent_begin(agent, line);
    return agent_finish(agent);
}

/* One shell line, in a launch of its own. */
static inline struct result inside(const char *line)
{
    return run_words("stile", "--", "sh", "-c", line);
}

/* Waits until a shell condition holds outside. */
static inline void await_condition(const char *condition)
{
    assert_status(run("until %s; do sleep 0.01; done", condition), 0);
}

#endif
