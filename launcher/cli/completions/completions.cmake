# Installs each completion script where its shell looks.

# Debian's zsh reads site-functions under /usr/local only. The prefix is known no sooner than the install.
install(CODE [[
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES "/usr/?$" AND EXISTS /etc/debian_version)
        set(zsh_folder vendor-completions)
    endif()]] COMPONENT completions)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/stile.bash RENAME stile COMPONENT completions
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/stile.zsh RENAME _stile COMPONENT completions
    DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}")
install(FILES ${CMAKE_CURRENT_LIST_DIR}/stile.fish COMPONENT completions
    DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
