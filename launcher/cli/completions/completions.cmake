# Generates the completion scripts, and installs each where its shell looks.
add_executable(generate_completions ${CMAKE_CURRENT_LIST_DIR}/completions.c
                                    ${PROJECT_SOURCE_DIR}/launcher/cli/options.c)
target_link_libraries(generate_completions PRIVATE stile_policy)
set(completion_scripts stile.bash stile.zsh stile.fish)
add_custom_command(OUTPUT ${completion_scripts} DEPENDS generate_completions VERBATIM
    COMMAND generate_completions ${completion_scripts})
add_custom_target(completions ALL DEPENDS ${completion_scripts})

# Debian's zsh reads site-functions under /usr/local only. The prefix is known no sooner than the install.
install(CODE [[
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES "/usr/?$" AND EXISTS /etc/debian_version)
        set(zsh_folder vendor-completions)
    endif()]] COMPONENT completions)
install(FILES ${PROJECT_BINARY_DIR}/stile.bash RENAME stile COMPONENT completions
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${PROJECT_BINARY_DIR}/stile.zsh RENAME _stile COMPONENT completions
    DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}")
install(FILES ${PROJECT_BINARY_DIR}/stile.fish COMPONENT completions
    DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
