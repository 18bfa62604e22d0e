/* stile builds and runs inside its own fence. */
#include "toolchains/work.h"

__attribute__((constructor)) static void need_the_checkout(void)
{
    static const char *const parts[] = {"CMakeLists.txt", "policy", "launcher"};
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        harness_need_source(parts[i]);
}

TEST(stile_builds_inside_its_fence_and_the_inner_fence_can_only_narrow_the_outer)
{
    need_abi(ABI_NESTING);
    assert_status(run("cp -R $SOURCE/. . && mkdir inner && stile init"), 0);
    /* Several launches, as each must end within the harness's minute. No build type means no optimisation. */
    work("cmake -B build -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF");
    work("make -C build -j2 stile_policy generate_filters");
    work("make -C build -j2 stile");

    work("cd inner; echo 'root = .' > stile.policy; ../build/stile trust");
    assert_prints(work("cd inner; ../build/stile -c 'echo nested > file; cat file'"), "nested\n");
    assert_out_has(work("cd inner; cat ../CMakeLists.txt"), "project(stile");
    assert_err_has(work("cd inner; ! ../build/stile -- cat ../CMakeLists.txt"), "Permission denied");
    assert_err_has(work("cd inner; ! ../build/stile --read /var -- ls /var"), "Permission denied");
    assert_status(run("stile --read /var -c 'cd inner; ../build/stile --read /var -- ls /var'"), 0);

    /* A fence forbids mounts, so holes do not nest. */
    assert_refused(run("stile -C inner -- ../build/stile --protect file -- true"), 125, "namespace");
}
