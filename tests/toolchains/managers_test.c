/*
 * The version that a manager picks outside the fence is the one that runs inside. Each install is a copy of the
 * system's real program, in the manager's layout. The shims are short stand-ins that choose as the real ones do. Each
 * program reports which file it is, so a fall-back to another install or to the system's would show.
 */
#include "toolchains/work.h"

static void put_first_on_path(const char *directory)
{
    setenv("PATH", text("%s/%s:%s", scratch.home, directory, getenv("PATH")), 1);
}

static void install_copy(const char *program, const char *directory)
{
    need_program(program);
    assert_status(run("mkdir -p ~/%s && cp $(command -v %s) ~/%s", directory, program, directory), 0);
}

static void assert_both_sides_run(const char *command, const char *install)
{
    struct result outside = assert_out_has(assert_status(run("%s", command), 0), install);
    assert_prints(run("stile -- %s", command), outside.out);
    assert_prints(work(command), outside.out);
}

TEST(pyenv_picks_the_same_python_by_its_default_the_projects_file_and_its_variable)
{
    const char *command = "python3 -c 'import sys; print(sys.executable, sys.version)'";
    install_copy("python3", ".pyenv/versions/old/bin");
    install_copy("python3", ".pyenv/versions/new/bin");
    write_file("../home/.pyenv/version", "old\n");
    write_script(
        "../home/.pyenv/shims/python3",
        "#!/usr/bin/env bash\nexport PYENV_ROOT=%s/.pyenv\nexec $PYENV_ROOT/libexec/pyenv \"${0##*/}\" \"$@\"\n",
        scratch.home);
    write_script("../home/.pyenv/libexec/pyenv",
                 "#!/usr/bin/env bash\nfile=.python-version\n[[ -f $file ]] || file=$PYENV_ROOT/version\n"
                 "exec \"$PYENV_ROOT/versions/${PYENV_VERSION:-$(<$file)}/bin/$1\" \"${@:2}\"\n");
    put_first_on_path(".pyenv/shims");
    write_file("pyproject.toml", "");
    init_with("python");
    assert_both_sides_run(command, "/versions/old/");
    write_file(".python-version", "new\n");
    assert_both_sides_run(command, "/versions/new/");
    setenv("PYENV_VERSION", "old", 1);
    assert_both_sides_run(command, "/versions/old/");
    assert_out_has(work("python3 -m venv --without-pip .venv; .venv/bin/python -c 'print(6 * 7)'; cat .venv/*.cfg"),
                   text("42\nhome = %s/.pyenv/versions/old/bin\n", scratch.home));
}

TEST(the_node_that_nvm_put_on_the_path_runs_with_its_global_packages)
{
    install_copy("node", ".nvm/versions/node/v1/bin");
    write_script("../home/.nvm/versions/node/v1/lib/node_modules/which/cli.js",
                 "#!/usr/bin/env node\nconsole.log(process.execPath, process.version);\n");
    assert_status(run("ln -s ../lib/node_modules/which/cli.js ~/.nvm/versions/node/v1/bin/which-node"), 0);
    put_first_on_path(".nvm/versions/node/v1/bin");
    write_file(".nvmrc", "v1\n");
    init_with("node");
    assert_both_sides_run("node -p 'process.execPath + process.version'", "/node/v1/bin/node");
    assert_both_sides_run("which-node", "/node/v1/bin/node");
}

/* Like rustup's, the proxy is one file with several names, and finds the toolchains by way of HOME. */
TEST(rustup_picks_the_same_toolchain_by_its_default_and_its_variable)
{
    static const char *const toolchains[] = {"stable", "nightly"};
    for (size_t i = 0; i < LENGTH_OF(toolchains); i++) {
        install_copy("cargo", text(".rustup/toolchains/%s/bin", toolchains[i]));
        install_copy("rustc", text(".rustup/toolchains/%s/bin", toolchains[i]));
        assert_status(run("ln -s $(rustc --print sysroot)/lib ~/.rustup/toolchains/%s", toolchains[i]), 0);
    }
    write_file("../home/.rustup/settings.toml", "default_toolchain = \"stable\"\n");
    write_script("../home/.cargo/bin/rustup",
                 "#!/bin/sh -e\nhome=${RUSTUP_HOME:-$HOME/.rustup}\n"
                 "toolchain=${RUSTUP_TOOLCHAIN:-$(cut -d '\"' -f 2 \"$home/settings.toml\")}\n"
                 "exec \"$home/toolchains/$toolchain/bin/${0##*/}\" \"$@\"\n");
    assert_status(run("cd ~/.cargo/bin && ln -s rustup cargo && ln rustup rustc"), 0);
    put_first_on_path(".cargo/bin");
    write_file("Cargo.toml", "[package]\nname = \"project\"\nversion = \"1.0.0\"\nedition = \"2021\"\n");
    write_file("src/main.rs", "fn main() { println!(\"{}\", std::env::var(\"CARGO\").unwrap()); }\n");
    init_with("rust");
    assert_both_sides_run("cargo run -q", "/toolchains/stable/bin/cargo");
    setenv("RUSTUP_TOOLCHAIN", "nightly", 1);
    assert_both_sides_run("cargo run -q", "/toolchains/nightly/bin/cargo");
}
