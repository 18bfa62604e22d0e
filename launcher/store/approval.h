/*
 * Confirmation, by files in `approvals/` of the runtime directory, which no sandbox can reach.
 * A waiting launch holds a lock on ID.request, and takes ID.answer. An approval given ahead is KEY.advance, where KEY
 * is a digest of the request's text: whoever removes the file has used it.
 */
#pragma once

#include "launcher/system/directory.h"
#include "launcher/system/host.h"

enum { APPROVAL_WAIT_SECONDS = 120, APPROVAL_ADVANCE_SECONDS = 600, APPROVAL_ID_LENGTH = 8 };

struct approval_request {
    struct approval_request *next;
    const char *id;
    const char *text; /* What the person decides on: safe to print, and different for any two different launches. */
};

/* Returns once the launch that `text` describes is approved, or refuses. */
MUST_USE bool approval_obtain(const struct host *host, const struct runtime_directory *runtime, const char *text,
                              struct error *err);
MUST_USE bool approval_give_ahead(const struct host *host, const struct runtime_directory *runtime, const char *text,
                                  struct error *err);
/* The launches that wait now. Clears away what ended ones left. */
MUST_USE bool approval_list(const struct host *host, const struct runtime_directory *runtime,
                            struct approval_request **requests, struct error *err);
MUST_USE bool approval_answer(const struct host *host, const struct runtime_directory *runtime, const char *id,
                              bool approved, struct error *err);
