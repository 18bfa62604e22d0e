/* Shared by the holes_* tests, which are about the keys that need a mount namespace. */
#ifndef TESTS_E2E_HOLES_H
#define TESTS_E2E_HOLES_H

#include "e2e/promise.h"

#define DOTENV_TEXT "TOKEN=hidden-value\n"
#define HOOK_TEXT "#!/bin/sh\n"

/* As fence, in a project that has .env, .git/config, .git/hooks/pre-commit and keys/id. */
static inline void fence_with_holes(const char *lines)
{
    skip_unless(namespaces_work(), "namespaces");
    write_file(".env", DOTENV_TEXT);
    write_file("keys/id", DOTENV_TEXT);
    write_file(".git/config", "[core]\n");
    write_script(".git/hooks/pre-commit", HOOK_TEXT);
    fence("%s", lines);
}

/* Makes the project a repository with one commit, of the file `tracked`. */
static inline void make_repository(void)
{
    need_program("git");
    write_file(text("%s/.gitconfig", scratch.home), "[user]\nname = Tester\nemail = tester@example.org\n");
    write_file("tracked", "one\n");
    assert_status(run("git init -q -b main && git add tracked && git commit -qm first"), 0);
}

#endif
