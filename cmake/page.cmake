# Bundles static/ into page/ in the build folder, from where report/page.c embeds it.
find_program(NODE_PROGRAM NAMES node nodejs)
find_program(NPM_PROGRAM npm)
if(NOT NODE_PROGRAM OR NOT NPM_PROGRAM)
  message(FATAL_ERROR "Node.js and npm are needed to build the page; ./dev build installs them")
endif()

set(page_project ${PROJECT_SOURCE_DIR}/static)
set(page_packages ${page_project}/node_modules/.package-lock.json)
set(page_folder ${PROJECT_BINARY_DIR}/page)
set(page_files ${page_folder}/index.html ${page_folder}/app.js ${page_folder}/app.css)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${page_project}/src/*)

add_custom_command(
  OUTPUT ${page_packages}
  COMMAND ${NPM_PROGRAM} ci --include=dev --no-audit --no-fund
  DEPENDS ${page_project}/package-lock.json
  WORKING_DIRECTORY ${page_project}
  COMMENT "Installing the page's packages"
  VERBATIM)
add_custom_command(
  OUTPUT ${page_files}
  COMMAND ${NODE_PROGRAM} build.mjs ${page_folder}
  DEPENDS ${page_packages} ${page_project}/build.mjs ${page_project}/tsconfig.json ${page_sources}
  WORKING_DIRECTORY ${page_project}
  COMMENT "Bundling the page"
  VERBATIM)

# Link-time optimisation would move the assembly away from its include path.
set_source_files_properties(${PROJECT_SOURCE_DIR}/report/page.c PROPERTIES
  OBJECT_DEPENDS "${page_files}"
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}
  COMPILE_OPTIONS -fno-lto)
