cmake_minimum_required(VERSION 3.25)
project(vitrail VERSION 0.1.0 LANGUAGES C CXX)

option(VITRAIL_TESTS "Build the C++ tests and benchmarks" ON)
option(VITRAIL_PYTHON "Build the Python package" OFF)
set(VITRAIL_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -Wno-deprecated-declarations)
add_link_options(LINKER:--as-needed $<$<CXX_COMPILER_ID:Clang>:-fuse-ld=lld>)

include(cmake/sanitizers.cmake)
include(cmake/dependencies.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/[^/]*$")
include(cmake/compiler_digest.cmake)
include(cmake/report_page.cmake)
include(cmake/hardware_presets.cmake)
add_library(vitrail_core STATIC ${core_sources} ${compiler_digest_source} ${report_page_source}
            ${hardware_presets_source})
target_include_directories(vitrail_core PUBLIC src include)
target_compile_definitions(vitrail_core PUBLIC VITRAIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(vitrail_core PUBLIC vitrail_dependencies)
# Eigen compiles slowly, so one file alone can see it.
set_source_files_properties(src/photonic/reference/svd.cpp PROPERTIES COMPILE_OPTIONS -isystem${EIGEN3_INCLUDE_DIR})
include(cmake/shared_library.cmake)
include(cmake/package.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
if(cli_sources)
  add_executable(vitrail ${cli_sources})
  target_link_libraries(vitrail PRIVATE vitrail_shared)
  set_target_properties(vitrail PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS vitrail DESTINATION bin)
endif()

if(VITRAIL_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_package(nanobind REQUIRED CONFIG)
  add_subdirectory(python)
  include(cmake/notices.cmake)
endif()

if(VITRAIL_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
  # For the linter. A test builds the example as a user would.
  add_library(vitrail_example OBJECT EXCLUDE_FROM_ALL examples/cpp/main.cpp)
  target_include_directories(vitrail_example PRIVATE include)
endif()
