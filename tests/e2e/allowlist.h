/* The fixture of the allowlist's tests: a high-tier ./deploy.sh, pinned and trusted, that gets the secret TOKEN. */
#ifndef TESTS_E2E_ALLOWLIST_H
#define TESTS_E2E_ALLOWLIST_H

#include "support/harness.h"

#define DEPLOY_TOKEN "tok-5f1c9e27"

/* What the operator read, and what the adversary would put in its place. They have the same length. */
#define REVIEWED_SCRIPT "#!/bin/sh\necho \"reviewed [$TOKEN]\" \"$@\"\n"
#define PLANTED_SCRIPT "#!/bin/sh\necho \"planted  [$TOKEN]\" \"$@\"\n"
#define REVIEWED_OUTPUT "reviewed [" DEPLOY_TOKEN "]\n"
#define PLANTED_WITHOUT_TOKEN "planted  []\n"

/*
 * Lists `path` as [program deploy], with no masking so that a test sees who got the token, and pins it. `top` goes
 * before the sections and `own` ends the program's. The secret's file is $OUTSIDE/token.
 */
void list_high_tier(const char *path, const char *top, const char *own);

/* As list_high_tier, for a ./deploy.sh that holds `script`. */
void list_deploy_script(const char *script, const char *top, const char *own);

/* What sha256sum prints for the file. */
const char *sha256sum_of(const char *path);

/* The first line that a successful command printed, without its end. */
const char *first_line_of(struct result result);

#endif
