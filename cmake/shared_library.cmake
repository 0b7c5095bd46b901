# The command and the Python module share this library, so that a wheel holds LLVM once. It exports Vitrail's
# names alone, so that it loads beside the other copies of LLVM in numba and PyTorch.
set(export_map ${CMAKE_CURRENT_LIST_DIR}/exports.map)
add_library(vitrail_shared SHARED $<TARGET_OBJECTS:vitrail_core>)
set_target_properties(vitrail_shared PROPERTIES OUTPUT_NAME vitrail LINK_DEPENDS ${export_map})
target_include_directories(vitrail_shared INTERFACE $<TARGET_PROPERTY:vitrail_core,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(vitrail_shared INTERFACE $<TARGET_PROPERTY:vitrail_core,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(vitrail_shared PUBLIC vitrail_dependencies)
target_link_options(vitrail_shared PRIVATE LINKER:--version-script=${export_map} LINKER:--gc-sections)
install(TARGETS vitrail_shared DESTINATION lib)

# The compiler's own functions take LLVM's types, and nothing outside the library calls them.
file(GLOB_RECURSE private_sources CONFIGURE_DEPENDS src/compiler/*/*.cpp)
set_source_files_properties(${private_sources} PROPERTIES COMPILE_OPTIONS -fvisibility=hidden)
