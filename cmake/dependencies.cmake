file(GLOB llvm_roots /usr/lib/llvm-*)
list(SORT llvm_roots COMPARE NATURAL ORDER DESCENDING)
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_roots})
if(LLVM_VERSION_MAJOR LESS 22)
  message(FATAL_ERROR "Vitrail needs LLVM 22 or newer, and found ${LLVM_VERSION}. Run `make deps`.")
endif()
llvm_map_components_to_libnames(llvm_libraries orcjit scalaropts instcombine X86CodeGen AArch64CodeGen)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
# These three are used as headers only, so there is nothing to link.
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_library(vitrail_dependencies INTERFACE)
target_include_directories(vitrail_dependencies SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(vitrail_dependencies INTERFACE ${llvm_libraries} Threads::Threads ${CMAKE_DL_LIBS} fmt::fmt
                      nlohmann_json::nlohmann_json PkgConfig::hwloc PkgConfig::xxhash)
