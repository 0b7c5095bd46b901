# Installs the public headers and what find_package(vitrail) reads. The library's own dependencies are private,
# so the package describes its one target by hand.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(vitrail-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY include/vitrail DESTINATION include)
install(FILES cmake/vitrail-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/vitrail-config-version.cmake
        DESTINATION lib/cmake/vitrail)
