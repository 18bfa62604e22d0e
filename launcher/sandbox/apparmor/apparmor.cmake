# Installs the AppArmor profile, and the script that puts it to use. Only the .deb also runs that script.

install(FILES ${CMAKE_CURRENT_LIST_DIR}/stile.apparmor DESTINATION ${CMAKE_INSTALL_DATADIR}/stile)
install(PROGRAMS ${CMAKE_CURRENT_LIST_DIR}/allow-namespaces.sh RENAME allow-namespaces
    DESTINATION ${CMAKE_INSTALL_DATADIR}/stile)
foreach(script postinst prerm)
    configure_file(${CMAKE_CURRENT_LIST_DIR}/${script}.sh debian/${script} COPYONLY)
    list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/${script})
endforeach()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
