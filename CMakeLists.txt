cmake_minimum_required(VERSION 3.25)
project(vitrail VERSION 0.1.0 LANGUAGES C CXX)

option(VITRAIL_TESTS "Build the C++ tests and benchmarks" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -Wno-deprecated-declarations)

include(cmake/dependencies.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/[^/]*$")
include(cmake/compiler_digest.cmake)
add_library(vitrail_core STATIC ${core_sources} ${compiler_digest_source})
target_include_directories(vitrail_core PUBLIC src)
target_compile_definitions(vitrail_core PUBLIC VITRAIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(vitrail_core PUBLIC vitrail_dependencies)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
if(cli_sources)
  add_executable(vitrail ${cli_sources})
  target_link_libraries(vitrail PRIVATE vitrail_core)
endif()

if(VITRAIL_TESTS)
  add_subdirectory(tests)
endif()
