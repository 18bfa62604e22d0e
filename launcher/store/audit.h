/* The audit log: one whole JSON line for each injection, refusal, approval, trust and pin. */
#pragma once

#include "launcher/prepare/load.h"
#include "launcher/prepare/secrets.h"

struct audit_event {
    const char *action;
    const char *result;
    const struct section *program;
    const char *digest;
    char *const *words; /* The command and its arguments. */
    const struct secrets *secrets;
    const char *reason;
};

/* Only a trusted policy that has been surveyed has a say in where the line goes. */
MUST_USE bool audit_record(const struct context *context, const struct audit_event *event, struct error *err);
/* For an event that has happened either way: a failure to record it is a warning. */
void audit_note(const struct context *context, const struct audit_event *event);
