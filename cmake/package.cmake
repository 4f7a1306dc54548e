# What `cmake --install` installs, and the .deb and tarball that `cpack` makes of it.
include(GNUInstallDirs)
set(package_project ${PROJECT_SOURCE_DIR}/deploy/package)
set(manual_folder ${PROJECT_BINARY_DIR}/manual)

install(TARGETS precigraph)
install(FILES README.md README.zh.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

# The man page and the completions come from the program's --help, so the build must be able to run it.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(WARNING "Without CMAKE_CROSSCOMPILING_EMULATOR there will be no man page and no completions")
else()
  file(GLOB manual_sources CONFIGURE_DEPENDS ${package_project}/*.mjs)
  set_property(TARGET precigraph APPEND PROPERTY LINK_DEPENDS ${manual_sources})
  add_custom_command(TARGET precigraph POST_BUILD
    COMMAND ${NODE_PROGRAM} ${package_project}/build.mjs ${manual_folder}
            ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:precigraph>
    VERBATIM)
  install(FILES ${manual_folder}/precigraph.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${manual_folder}/precigraph.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME precigraph)
  install(FILES ${manual_folder}/_precigraph DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  install(FILES ${manual_folder}/precigraph.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

set(CPACK_PACKAGE_CONTACT precigraph CACHE STRING "The Maintainer of the .deb")
set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME precigraph-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "find the first wrong operation in two msprobe dumps")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${package_project}/staged.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Compares the dumps of two runs of a model, names the operation that went wrong\nfirst, and shows both graphs in a browser.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libarchive13, libcurl4") # loaded on demand, so dpkg-shlibdeps cannot see them
set(CPACK_DEBIAN_PACKAGE_SUGGESTS xdg-utils)
include(CPack)
