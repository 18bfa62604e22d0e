# The completion scripts are tested as they are installed, from a copy that the harness brings within every user's reach.
set(destination ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_custom_target(installed_completions VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env DESTDIR=${destination} ${CMAKE_COMMAND} -DCOMPONENT=completions
            -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX} -P ${PROJECT_BINARY_DIR}/cmake_install.cmake)

get_filename_component(checkout ${PROJECT_SOURCE_DIR} REALPATH)
file(RELATIVE_PATH data ${checkout} ${destination}${CMAKE_INSTALL_FULL_DATADIR})
stile_add_e2e_test(shells_test.c)
target_compile_definitions(completions_shells PRIVATE "INSTALLED_DATA=\"${data}\"")
add_dependencies(completions_shells installed_completions)
