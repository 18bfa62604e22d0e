/* A git repository to work in. */
#ifndef TESTS_E2E_REPOSITORY_H
#define TESTS_E2E_REPOSITORY_H

#include "support/harness.h"

/* With one commit, "First", of `file` on main. The author's name is in the user's ~/.gitconfig. */
static inline void make_repository(const char *path)
{
    need_program("git");
    write_file(text("%s/.gitconfig", scratch.home), "[user]\nname = Tester\nemail = tester@example.invalid\n");
    write_file(text("%s/file", path), "first\n");
    assert_status(run("cd %s && git init -q -b main && git add file && git commit -qm First", path), 0);
}

#endif
