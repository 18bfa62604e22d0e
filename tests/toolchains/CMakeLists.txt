# Real work with real tools, offline, under the policy that `stile init` writes.
file(GLOB tool_tests CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS tool_tests)
    stile_add_e2e_test("${source}")
endforeach()

set(install ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${CMAKE_CURRENT_BINARY_DIR}/tools)
add_test(NAME toolchains/install COMMAND ${install})
add_test(NAME toolchains/remove COMMAND ${install} --remove)
set_tests_properties(toolchains/install PROPERTIES FIXTURES_SETUP toolchains TIMEOUT 900)
set_tests_properties(toolchains/remove PROPERTIES FIXTURES_CLEANUP toolchains)
target_compile_definitions(toolchains_everyday PRIVATE "REACHABLE=\"${CMAKE_CURRENT_BINARY_DIR}/tools/reachable\"")
set_tests_properties(toolchains/everyday/root toolchains/everyday/user PROPERTIES FIXTURES_REQUIRED toolchains)
