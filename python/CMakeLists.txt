file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_native PRIVATE vitrail_shared)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY vitrail INSTALL_RPATH $ORIGIN/lib)
install(TARGETS _native DESTINATION .)

# With these links, the package can be imported from this folder of the build tree.
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} vitrail/*.py)
foreach(file IN LISTS package_files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

# Enough metadata for PyTorch to find the back end there, through the entry point that pyproject.toml declares.
file(STRINGS ${PROJECT_SOURCE_DIR}/pyproject.toml entry_point REGEX "vitrail.torch_backend:")
string(REPLACE "\"" "" entry_point ${entry_point})
set(metadata ${CMAKE_CURRENT_BINARY_DIR}/vitrail-${PROJECT_VERSION}.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: vitrail\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\n${entry_point}\n")
