/* Profiles: the built-in ones grant tools and no credentials, and users can write their own. */
#include "e2e/promise.h"

#define BUILT_IN "git python node rust go java pty shm ruby dotnet worktree"

static const char *write_profile(const char *name, const char *lines)
{
    const char *path = text("%s/stile/profiles/%s.policy", scratch.config, name);
    write_file(path, "%s\n", lines);
    return path;
}

static void write_in_home(const char *name)
{
    write_script(text("%s/%s", scratch.home, name), "#!/bin/sh\necho found\n");
}

/* Each name is tried in the real home and in the private one, where grants appear as links. */
static struct result read_in_both_homes(const char *options, const char *names)
{
    return run("stile %s -- sh -c 'for name in %s; do cat \"$0/$name\" \"$HOME/$name\"; done; echo tried' $HOME",
               options, names);
}

TEST(credentials_stay_unreadable_under_every_profile)
{
    static const char credentials[] =
        ".ssh/id_ed25519 .aws/credentials .npmrc .git-credentials .config/git/credentials .cargo/credentials.toml "
        ".cargo/credentials .pypirc .config/pip/pip.conf .local/share/uv/credentials/credentials.toml .netrc "
        ".m2/settings.xml .gradle/gradle.properties .config/go/env .nvm/.npmrc";
    static const char neighbours[] = ".gitconfig .config/git/config .cargo/bin/cargo .rustup/settings.toml "
                                     ".nvm/versions/node .pyenv/version .local/share/uv/python/x go/bin/x .jdks/x";
    assert_status(run("cd $HOME; put() { mkdir -p $(dirname $1) && echo $2 > $1; }; "
                      "for name in %s; do put $name token; done; for name in %s; do put $name tool; done",
                      credentials, neighbours),
                  0);
    setenv("CARGO_HOME", text("%s/.cargo", scratch.home), 1);
    setenv("NVM_DIR", text("%s/.nvm", scratch.home), 1);
    fence("");
    const char *all = "";
    char *rest = text(BUILT_IN);
    for (const char *name; (name = strsep(&rest, " ")) != NULL; all = text("%s --use %s", all, name))
        assert_string_equal(read_in_both_homes(text("--use %s", name), credentials).out, "tried\n");
    assert_string_equal(read_in_both_homes(all, credentials).out, "tried\n");
    assert_string_equal(read_in_both_homes(all, neighbours).err, "");
    assert_prints(read_in_both_homes("--read ~/.npmrc", ".npmrc"), "token\ntoken\ntried\n");
}

TEST(an_unknown_profile_is_refused_with_the_list_of_those_built_in)
{
    fence("");
    assert_refused(run("stile --use pyhton -- true"), 125,
                   "built in are git, github, go, java, node, pty, python, rust, shm,");
    assert_refused(run("stile --use .system-user -- true"), 125, ".system-user");
    write_file("../home/.config/stile/elsewhere.policy", "network = on\n");
    assert_refused(run("stile --use ../elsewhere -- true"), 125, "../elsewhere");
}

TEST(tokens_in_the_environment_pass_through_no_profile)
{
    static const char *const names[] = {"NPM_TOKEN",          "NODE_AUTH_TOKEN",      "npm_config__auth", "GIT_ASKPASS",
                                        "GIT_CONFIG_VALUE_0", "CARGO_REGISTRY_TOKEN", "PIP_INDEX_URL",    "GOPROXY",
                                        "JAVA_TOOL_OPTIONS",  "SSH_AUTH_SOCK"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        setenv(names[i], "private-value", 1);
    setenv("GIT_AUTHOR_NAME", "Tester", 1);
    fence("%s", run("printf 'use = %%s\\n' " BUILT_IN).out);
    assert_never_shows(assert_out_has(confined("environment"), "GIT_AUTHOR_NAME=Tester\n"), "private-value");
}

TEST(installs_beneath_the_home_run_under_their_profile_and_cannot_be_changed)
{
    static const char *const installs[][2] = {
        {"python", ".pyenv/shims/tool"},
        {"python", ".local/lib/python3.12/site-packages/tool"},
        {"python", ".asdf/shims/tool"},
        {"node", ".nvm/versions/node/v22.1.0/bin/tool"},
        {"node", ".volta/bin/tool"},
        {"rust", ".cargo/bin/tool"},
        {"rust", ".rustup/toolchains/tool"},
        {"go", "sdk/go1.22.0/bin/tool"},
        {"go", "go/bin/tool"},
        {"java", ".sdkman/candidates/java/21/bin/tool"},
    };
    fence("");
    for (size_t i = 0; i < LENGTH_OF(installs); i++) {
        const char *profile = installs[i][0];
        const char *name = installs[i][1];
        write_in_home(name);
        assert_never_shows(assert_refused(run("stile -- ~/%s", name), 126, " = "), text("= ~/%s", name));
        assert_prints(run("stile --use %s -c '~/%s'", profile, name), "found\n");
        assert_probe(run("stile --use %s -- probe append ~/%s", profile, name), "EACCES");
    }
}

TEST(an_install_that_a_variable_names_is_found)
{
    static const char *const variables[][3] = {
        {"python", "PYENV_ROOT", "shims"}, {"node", "NVM_DIR", "versions"}, {"rust", "RUSTUP_HOME", "toolchains"},
        {"rust", "CARGO_HOME", "bin"},     {"go", "GOROOT", "bin"},         {"java", "JAVA_HOME", "bin"},
    };
    fence("");
    for (size_t i = 0; i < LENGTH_OF(variables); i++) {
        write_script(text("../outside/%s/tool", variables[i][2]), "#!/bin/sh\necho found\n");
        const char *line = text("stile --use %s -- $OUTSIDE/%s/tool", variables[i][0], variables[i][2]);
        assert_status(run("%s", line), 126);
        assert_status(run("%s= %s", variables[i][1], line), 126);
        assert_prints(run("%s=$OUTSIDE %s", variables[i][1], line), "found\n");
    }
}

TEST(a_variable_that_names_the_whole_home_does_not_open_it)
{
    write_in_home(".ssh/id_ed25519");
    fence("use = go");
    assert_never_shows(assert_fails(run("GOROOT=$HOME stile -- cat ~/.ssh/id_ed25519")), "found");
}

TEST(shared_memory_and_new_terminals_each_need_their_profile)
{
    const char *anonymous_file = text("probe open /dev/shm %d", O_TMPFILE | O_RDWR);
    const char *terminal = text("probe open /dev/ptmx %d", O_RDWR | O_NOCTTY);
    fence("");
    assert_probe(run("stile -- %s", anonymous_file), "EACCES");
    assert_probe(run("stile --use shm -- %s", anonymous_file), "ok");
    assert_probe(run("stile --use python -- %s", anonymous_file), "ok");
    assert_probe(run("stile -- %s", terminal), "EACCES");
    assert_probe(run("stile --use pty -- %s", terminal), "ok");
}

TEST(a_users_profile_grants_sets_and_uses_others)
{
    write_in_home(".gitconfig");
    write_profile("data", text("read = %s\nset = COLOUR=green", scratch.outside));
    write_profile("team", "use = data\nuse = git");
    fence("");
    assert_probe(confined("read $OUTSIDE/file"), "EACCES");
    fence("use = team");
    assert_prints(run("stile -- sh -c 'cat $0/file; echo $COLOUR; sh ~/.gitconfig' $OUTSIDE"),
                  OUTSIDE_TEXT "green\nfound\n");
}

TEST(a_profile_in_a_program_section_serves_that_program_alone)
{
    write_profile("data", text("read = %s", scratch.outside));
    fence("[program probe]\npath = %s/probe\nuse = data", scratch.bin);
    assert_probe(confined("read $OUTSIDE/file"), "ok");
    assert_err_has(assert_fails(run("stile -- cat $OUTSIDE/file")), "Permission denied");
}

TEST(a_cycle_of_profiles_is_an_error_and_a_diamond_is_not)
{
    write_profile("top", "use = left\nuse = right");
    write_profile("left", "use = bottom");
    write_profile("right", "use = bottom");
    write_profile("bottom", "set = DEPTH=2");
    fence("use = top");
    assert_prints(run("stile -- printenv DEPTH"), "2\n");
    const char *path = write_profile("bottom", "\nuse = top");
    assert_err_has(assert_refused(run("stile -- true"), 125, "cycle"), text("%s:2", path));
    write_profile("top", "use = top");
    assert_refused(run("stile -- true"), 125, "cycle");
}

TEST(a_profile_holds_only_grants_and_variables)
{
    static const char *const lines[] = {"root = /", "[program x]", "[secret X]", "raed = /srv"};
    fence("");
    for (size_t i = 0; i < LENGTH_OF(lines); i++) {
        const char *path = write_profile("mine", lines[i]);
        assert_refused(run("stile --use mine -- true"), 125, text("%s:1", path));
    }
}

TEST(a_profile_that_others_or_a_sandbox_could_change_is_refused)
{
    const char *path = write_profile("mine", "set = COLOUR=green");
    fence("");
    assert_prints(run("stile --use mine -- printenv COLOUR"), "green\n");
    assert_refused(run("chmod o+w %s && stile --use mine -- true", path), 125, "chmod go-w");
    write_file("mine.policy", "set = COLOUR=green\n");
    assert_refused(run("ln -sf $PROJECT/mine.policy %s && stile --use mine -- true", path), 125, "mine.policy");
    assert_refused(run("rm %s && mkdir %s && stile --use mine -- true", path, path), 125, "cannot read the profile");
}
