/* The promises and the likeness to env, seen through programs that people use: git, a compiler and Python. */
#include "support/harness.h"

static void set_up_git(void)
{
    need_program("git");
    write_file("../home/.gitconfig",
               "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n");
}

TEST(a_project_compiles_runs_and_commits_inside_its_root)
{
    set_up_git();
    need_program("make");
    need_program("cc");
    write_file("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n");
    fence("use = git");
    assert_prints(run("stile -- sh -ec 'make -s hello; ./hello; git init -q; git add hello.c; git commit -qm First'"),
                  "hello\n");
    assert_prints(run("git log --format='%%an: %%s'"), "Tester: First\n");
}

TEST(git_clones_a_repository_outside_only_when_it_is_granted)
{
    set_up_git();
    assert_status(run("cd $OUTSIDE && git init -q && git add file && git commit -qm First"), 0);
    fence("use = git");
    assert_err_has(assert_fails(run("stile -- git clone -q file://$OUTSIDE copy")), "fatal:");
    assert_absent("copy/file");
    fence("use = git\nread = %s", scratch.outside);
    assert_status(run("stile -- git clone -q file://$OUTSIDE copy"), 0);
    assert_file("copy/file", OUTSIDE_TEXT);
}

TEST(git_pushes_only_with_the_network)
{
    set_up_git();
    int port = unused_port();
    assert_status(run("git init -q --bare $OUTSIDE/remote && git init -q && git commit -q --allow-empty -m First"), 0);
    struct process *daemon = start("exec git daemon --verbose --listen=127.0.0.1 --port=%d --export-all "
                                   "--enable=receive-pack --base-path=$OUTSIDE",
                                   port);
    await_error(daemon, "Ready to rumble");
    const char *push = text("stile -- git push -q git://127.0.0.1:%d/remote main", port);

    fence("use = git");
    assert_err_has(assert_fails(run("%s", push)), "fatal:");
    assert_prints(run("git -C $OUTSIDE/remote for-each-ref"), "");
    fence("use = git\n%s", landlock_abi() >= ABI_TCP ? text("connect = %d", port) : "network = on");
    assert_status(run("%s", push), 0);
    assert_prints(run("git -C $OUTSIDE/remote log --format=%%s main"), "First\n");
}

static void set_up_python(void)
{
    need_program("python3");
    fence("use = python");
}

TEST(python_finds_its_virtualenv_however_it_is_started)
{
    set_up_python();
    assert_prints(run("stile -- python3 -m venv --without-pip venv"), "");
    const char *code = "import sys; print(sys.prefix)";
    const char *prefix = text("%s/venv\n", scratch.project);
    write_script("venv/bin/tool", "#!%s/venv/bin/python\n%s\n", scratch.project, code);
    write_script("through-env", "#!/usr/bin/env python\n%s\n", code);

    assert_prints(run("stile -- venv/bin/python -c '%s'", code), prefix);
    assert_prints(run("stile -- venv/bin/tool"), prefix);
    assert_prints(run(". venv/bin/activate; stile -- python -c '%s'", code), prefix);
    assert_prints(run(". venv/bin/activate; stile -- ./through-env"), prefix);
}

TEST(a_python_script_knows_its_file_and_imports_its_neighbours)
{
    set_up_python();
    write_script("tools/main.py", "#!/usr/bin/env python3\nimport sys, library\nprint(sys.argv[0], library.word)\n");
    write_file("tools/library.py", "word = 'imported'\n");
    assert_prints(run("stile -- tools/main.py"), "tools/main.py imported\n");
}

TEST(threads_asyncio_subprocesses_and_process_pools_work)
{
    set_up_python();
    write_file("work.py", "import asyncio, concurrent.futures, multiprocessing\n"
                          "async def main():\n"
                          "    child = await asyncio.create_subprocess_exec('echo', 'a', stdout=-1)\n"
                          "    output, _ = await child.communicate()\n"
                          "    return output.decode().strip(), await asyncio.to_thread(abs, -1)\n"
                          "print(*asyncio.run(main()))\n"
                          "with concurrent.futures.ThreadPoolExecutor(4) as pool:\n"
                          "    print(sum(pool.map(abs, range(10))))\n"
                          "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
                          "    print(sum(pool.map(abs, range(10))))\n");
    assert_prints(run("stile -- python3 -W ignore work.py"), "a 1\n45\n45\n");
}

TEST(the_loader_runs_a_program_that_can_be_read_and_no_other)
{
    const char *line = "stile -- $(ldd /bin/echo | grep -o '/[^ ]*/ld-[^ ]*') $OUTSIDE/echo ran";
    assert_status(run("cp /bin/echo $OUTSIDE/echo"), 0);
    fence("");
    assert_err_has(assert_fails(run("%s", line)), "Permission denied");
    fence("read = %s", scratch.outside);
    assert_prints(run("%s", line), "ran\n");
}
