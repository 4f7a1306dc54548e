cmake_minimum_required(VERSION 3.16)
project(precigraph VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(PG_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PG_THREAD_SANITIZE "Build with ThreadSanitizer" OFF)
option(PG_TESTS "Build the unit tests (needs cmocka)" OFF)
option(PG_FUZZ "Build the libFuzzer targets (needs clang)" OFF)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(HTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
# Only their headers: they are loaded when they are needed (base/dynamic.h).
pkg_check_modules(ON_DEMAND REQUIRED libarchive libcurl)
include_directories(SYSTEM ${ON_DEMAND_INCLUDE_DIRS})

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 PG_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers -fno-math-errno)
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-string-concatenation>) # tables of long texts
include_directories(${PROJECT_SOURCE_DIR})

if(PG_SANITIZE OR PG_FUZZ)
  # An empty vector is NULL + 0, which every compiler allows and pointer-overflow reports.
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=pointer-overflow
                 -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -g -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  # The reader's and the judge's small functions are called across files, millions of times.
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()
if(PG_THREAD_SANITIZE)
  add_compile_options(-fsanitize=thread -O1 -g)
  add_link_options(-fsanitize=thread)
endif()
if(PG_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()

# One library a folder. Each links only to the one before it, so dependencies point one way.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.c)
  add_library(pg_${name} STATIC ${sources})
  target_link_libraries(pg_${name} PUBLIC ${ARGN})
endfunction()

add_layer(base Threads::Threads PkgConfig::PCRE2 m ${CMAKE_DL_LIBS})
add_layer(builder pg_base)
add_layer(compare pg_builder PkgConfig::JANSSON PkgConfig::YAML)
set_source_files_properties(compare/simd.c PROPERTIES COMPILE_OPTIONS
  "-ffp-contract=fast;-ffinite-math-only;-fassociative-math;-fno-signed-zeros;-fno-trapping-math;-fno-lto")
include(cmake/page.cmake)
add_layer(report pg_compare PkgConfig::CRYPTO PkgConfig::SQLITE PkgConfig::ZLIB)
add_layer(server pg_report PkgConfig::HTTPD PkgConfig::ZLIB)
set_source_files_properties(server/description.c PROPERTIES
  OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/server/openapi.yaml
  COMPILE_OPTIONS -fno-lto) # it embeds that file, as report/page.c does the page

file(GLOB cli_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*.c)
add_executable(precigraph ${cli_sources})
target_link_libraries(precigraph PRIVATE pg_server)
include(cmake/package.cmake)

if(PG_TESTS OR PG_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
