/* From denied paths to a few narrow policy lines. */
#include "world.h"

#include "policy/plan/suggest.h"

/* Denials such as "read /a", folded, each with the number of denials that it stands for. */
static const char *folded(char *const *denials)
{
    struct suggestion *items = NULL;
    size_t count = 0;
    for (; *denials; denials++) {
        enum access access = ACCESS_READ;
        while (!text_starts(*denials, access_name(access)))
            access *= 2;
        *PUSH(arena, items, count) = (struct suggestion){strchr(*denials, '/'), access, *denials, 1};
    }
    count = suggest_fold(arena, site_of(""), items, count);
    char **lines = test_memory((count + 1) * sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = text("%s %s %zu", access_name(items[i].access), items[i].path, items[i].count);
    return joined(lines);
}

TEST(three_paths_in_a_directory_become_one_line_and_two_do_not)
{
    assert_text(folded(NO_WORDS), "");
    assert_text(folded(WORDS("read /data/b", "read /data/a", "read /data/b")), "read /data/a 1|read /data/b 2");
    assert_text(folded(WORDS("read /data/x/c", "read /data/x-y", "read /data/x/a", "read /data/x/b")),
                "read /data/x 3|read /data/x-y 1");
}

TEST(two_folded_trees_fold_into_their_parent)
{
    assert_text(folded(WORDS("read /d/x/a", "read /d/x/b", "read /d/x/c", "read /d/y/a", "read /d/y/b", "read /d/y/c")),
                "read /d 6");
}

TEST(a_denied_directory_takes_in_what_lies_beneath_it)
{
    assert_text(folded(WORDS("read /data/a/b", "read /data")), "read /data 2");
}

TEST(a_wider_access_takes_in_a_narrower_one_but_never_the_reverse)
{
    assert_text(folded(WORDS("read /data/a", "exec /data/b", "write /data")), "write /data 3");
    assert_text(folded(WORDS("read /data", "write /data/a")), "write /data/a 1|read /data 1");
    assert_text(folded(WORDS("socket /data", "read /data")), "socket /data 1|read /data 1");
}

TEST(nothing_folds_into_a_shared_directory_the_home_or_credentials)
{
    for (char **tree =
             WORDS("", "/tmp", "/var/lib", "/home/u", "/home/u/.cache", "/home/u/.config", "/home/u/.ssh", "/etc");
         *tree; tree++)
        assert_text(folded(WORDS(text("read %s/a", *tree), text("read %s/b", *tree), text("read %s/c", *tree))),
                    text("read %s/a 1|read %s/b 1|read %s/c 1", *tree, *tree, *tree));
    assert_text(folded(WORDS("read /home/u", "read /home/u/a")), "read /home/u 1|read /home/u/a 1");
    assert_text(folded(WORDS("socket /s/a", "socket /s/b", "socket /s/c")),
                "socket /s/a 1|socket /s/b 1|socket /s/c 1");
}

TEST(no_line_is_offered_for_the_home_the_directories_of_stile_or_a_secret)
{
    const struct resolved_policy *site = site_of("[secret S]\nfile = /keys/token\ncommand = /tools/op");
    for (char **path =
             WORDS("/", "/home", "/home/u", "/proc/1/environ", "/run", "/var/stile/a", "/keys", "/keys/token");
         *path; path++) {
        assert_int_equal(suggest_risk(site, *path, ACCESS_READ), RISK_NEVER);
        assert_null(suggest_line(arena, site, *path, ACCESS_READ));
    }
    assert_null(suggest_line(arena, site, "/tools", ACCESS_WRITE));
    assert_text(suggest_line(arena, site, "/tools", ACCESS_EXEC), "exec = /tools");
    assert_text(suggest_line(arena, site, "/keys/other", ACCESS_READ), "read = /keys/other");
}

TEST(credentials_and_powerful_sockets_are_marked)
{
    const struct resolved_policy *site = site_of("");
    for (char **path = WORDS("/home/u/.ssh/config", "/home/u/.cargo", "/etc/shadow", "/a/.env", "/a/tls.key"); *path;
         path++)
        assert_int_equal(suggest_risk(site, *path, ACCESS_READ), RISK_CREDENTIALS);
    for (char **path = WORDS("/home/u/.sshd", "/home/u/.cargo/bin", "/etc/hosts", "/home/u/a"); *path; path++)
        assert_int_equal(suggest_risk(site, *path, ACCESS_READ), RISK_NONE);
    assert_int_equal(suggest_risk(site, "/run/docker.sock", ACCESS_SOCKET), RISK_CREDENTIALS);
    assert_int_equal(suggest_risk(site, "/run/db.sock", ACCESS_SOCKET), RISK_NONE);
}

TEST(a_line_names_the_home_by_a_tilde_and_cannot_smuggle_in_another)
{
    const struct resolved_policy *site = site_of("");
    assert_text(suggest_line(arena, site, "/home/u/my data", ACCESS_WRITE), "write = \"~/my data\"");
    assert_text(suggest_line(arena, site, "/home/user", ACCESS_READ), "read = /home/user");
    assert_null(suggest_line(arena, site, "/a\nwrite = /", ACCESS_READ));
}
