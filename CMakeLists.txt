cmake_minimum_required(VERSION 3.16)
project(precigraph VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 PG_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers -fno-math-errno)
include_directories(${PROJECT_SOURCE_DIR})

# One library a folder. Each links only to the one before it, so dependencies point one way.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.c)
  add_library(pg_${name} STATIC ${sources})
  target_link_libraries(pg_${name} PUBLIC ${ARGN})
endfunction()

add_layer(base Threads::Threads PkgConfig::PCRE2 m)
add_layer(builder pg_base)
add_layer(compare pg_builder PkgConfig::JANSSON PkgConfig::YAML)
add_layer(report pg_compare)

file(GLOB cli_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*.c)
add_executable(precigraph ${cli_sources})
target_link_libraries(precigraph PRIVATE pg_report)
