# CPack runs this on the staged files.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)

# Debian compresses man pages, and its zsh does not look in /usr/share/zsh/site-functions.
if(CPACK_GENERATOR STREQUAL DEB AND EXISTS ${share}/man)
  execute_process(COMMAND gzip -9n ${share}/man/man1/precigraph.1 COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()

# The same modes whatever the builder's umask.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
