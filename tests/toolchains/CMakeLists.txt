# Real work with real tools, offline, under the policy that `stile init` writes.
file(GLOB tool_tests CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS tool_tests)
    stile_add_e2e_test("${source}")
endforeach()
