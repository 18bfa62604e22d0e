# Tests are found by name, so adding one never means editing this file.
#
#   unit/NAME_test.c       target unit_NAME, linked with stile_policy; ctest name unit/NAME
#   e2e/NAME_test.c        target e2e_NAME, linked with the harness; ctest names e2e/NAME/root and e2e/NAME/user
#   e2e/NAME_slow_test.c   the same, labelled "slow": it needs tests/run.sh --all, and runs against the release build
#   unit/*.c, e2e/*.c      any other C file holds helpers for the tests of its folder
#   support/probe*.c       the probe; each file adds verbs
#   FOLDER/CMakeLists.txt  a suite with its own rules. It is left out of sanitizer and coverage builds, and every
#                          suite but structure/ is labelled "slow". It may call stile_add_e2e_test and
#                          stile_add_test_tool. Its tests are named FOLDER/..., so that tests/run.sh finds its packages.

find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Threads REQUIRED)

set(STILE_TEST_TOOLS "${CMAKE_CURRENT_BINARY_DIR}/tools")

# For tests/run.sh: what the unit tests need, and what all the tests that are not slow need.
add_custom_target(unit_tests)
add_custom_target(quick_tests)
add_dependencies(quick_tests unit_tests)

# End-to-end programs only drive the binary under test, so they go without the sanitizer and coverage flags.
add_library(stile_test_flags INTERFACE)
target_include_directories(stile_test_flags INTERFACE "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(stile_test_flags INTERFACE _GNU_SOURCE "STILE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_compile_options(stile_test_flags INTERFACE -Wall -Wextra -Wno-format-zero-length
                                                  $<$<BOOL:${STILE_WERROR}>:-Werror>)

# A static program that the harness puts on each test's PATH.
function(stile_add_test_tool name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE stile_test_flags Threads::Threads -static)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${STILE_TEST_TOOLS}")
endfunction()

# stile_add_e2e_test(NAME_test.c [MORE.c]...) adds the target FOLDER_NAME, and runs it as root and as an ordinary user.
function(stile_add_e2e_test source)
    get_filename_component(source "${source}" ABSOLUTE)
    string(REGEX MATCH "([^/]+)/([^/]+)_test\\.c$" matched "${source}")
    set(name "${CMAKE_MATCH_1}/${CMAKE_MATCH_2}")
    string(REPLACE "/" "_" target "${name}")
    add_executable(${target} "${source}" ${ARGN})
    target_link_libraries(${target} PRIVATE stile_harness)
    add_dependencies(${target} stile probe)
    if(name MATCHES "^e2e/")
        add_dependencies(quick_tests ${target})
    endif()
    foreach(identity root user)
        add_test(NAME ${name}/${identity} COMMAND ${target} --as-${identity})
        set_tests_properties(${name}/${identity} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
        if(name MATCHES "_slow$")
            set_tests_properties(${name}/${identity} PROPERTIES LABELS slow)
        endif()
    endforeach()
endfunction()

if(STILE_COVERAGE)
    target_sources(stile PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/coverage/counters.c")
    target_link_options(stile PRIVATE "LINKER:--wrap=__gcov_exit,-T,${CMAKE_CURRENT_SOURCE_DIR}/coverage/counters.ld")
    # Many processes count in the same memory at once.
    target_compile_options(stile_flags INTERFACE -fprofile-update=atomic)
endif()

file(GLOB probe_sources CONFIGURE_DEPENDS support/probe*.c)
stile_add_test_tool(probe ${probe_sources})

file(GLOB harness_sources CONFIGURE_DEPENDS support/*.c e2e/*.c)
list(FILTER harness_sources EXCLUDE REGEX "(/probe[^/]*|/unit_main|_test)\\.c$")
add_library(stile_harness STATIC ${harness_sources})
target_link_libraries(stile_harness PUBLIC stile_test_flags PkgConfig::CMOCKA Threads::Threads)
# Optimizing these programs would more than double the time to compile them, and they only wait for others.
target_compile_options(stile_harness PUBLIC -O0)
target_compile_definitions(stile_harness PRIVATE "DEFAULT_BINARY=\"$<TARGET_FILE:stile>\""
                                                 "DEFAULT_TOOLS=\"${STILE_TEST_TOOLS}\"")

file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/*_test.c)
foreach(source IN LISTS e2e_tests)
    stile_add_e2e_test("${source}")
endforeach()

file(GLOB promise_tests RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/e2e" e2e/promise_*_test.c)
list(TRANSFORM promise_tests REPLACE "_test\\.c$" "")
foreach(name IN LISTS promise_tests)
    foreach(identity root user)
        add_test(NAME e2e/${name}/${identity}/isolated COMMAND e2e_${name} --as-${identity})
        set_tests_properties(e2e/${name}/${identity}/isolated PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                                                                         ENVIRONMENT STILE_TEST_ISOLATE=1)
    endforeach()
endforeach()

file(GLOB unit_helpers CONFIGURE_DEPENDS unit/*.c)
list(FILTER unit_helpers EXCLUDE REGEX "_test\\.c$")
add_library(stile_unit STATIC support/test.c support/unit_main.c ${unit_helpers})
target_link_libraries(stile_unit PUBLIC stile_policy stile_flags stile_test_flags PkgConfig::CMOCKA)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_tests)
    string(REGEX REPLACE "^.*/([^/]+)_test\\.c$" "\\1" name "${source}")
    add_executable(unit_${name} "${source}")
    target_link_libraries(unit_${name} PRIVATE stile_unit)
    add_dependencies(unit_tests unit_${name})
    add_test(NAME unit/${name} COMMAND unit_${name})
    set_tests_properties(unit/${name} PROPERTIES TIMEOUT 300 ENVIRONMENT UBSAN_OPTIONS=halt_on_error=1)
endforeach()

if(NOT STILE_SANITIZE AND NOT STILE_COVERAGE)
    file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(suite IN LISTS suites)
        get_filename_component(folder "${suite}" DIRECTORY)
        add_subdirectory("${folder}")
        if(NOT folder MATCHES "/structure$")
            set_property(DIRECTORY "${folder}" APPEND PROPERTY LABELS slow)
        endif()
    endforeach()
endif()
