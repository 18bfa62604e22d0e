# How the cost of a command grows with its policy. The clock is too noisy for that, and valgrind knows neither openat2
# nor Landlock, so this builds a stile that counts its own work.

if(NOT link_statically)
    add_test(NAME scaling/cost
             COMMAND sh -c [[echo "skipped: needs the static libraries"; test "$CI" = true || exit 77; exit 1]])
    set_tests_properties(scaling/cost PROPERTIES SKIP_RETURN_CODE 77)
    return()
endif()

get_target_property(policy_sources stile_policy SOURCES)
get_target_property(launcher_sources stile_launcher SOURCES)
set(sources ${policy_sources} ${launcher_sources})
set(generated ${sources})
list(FILTER generated INCLUDE REGEX "/(profiles|filters)\\.c$")
set_source_files_properties(${generated} PROPERTIES GENERATED ON)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE;-fsanitize-coverage=trace-pc")

stile_add_test_tool(counting-stile counter.c ${sources})
target_compile_definitions(counting-stile PRIVATE STILE_VERSION="${PROJECT_VERSION}")
target_link_libraries(counting-stile PRIVATE ${cap_archive} ${nettle_archive} ${cares_archive} ${jansson_archive})
target_link_options(counting-stile PRIVATE LINKER:--wrap=malloc $<TARGET_PROPERTY:stile,LINK_OPTIONS>)
add_dependencies(counting-stile stile)

stile_add_e2e_test(cost_test.c)
add_dependencies(scaling_cost counting-stile)
