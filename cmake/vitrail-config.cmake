# Defines vitrail::vitrail. Every path is relative to this file, so an installed tree can move.
if(NOT TARGET vitrail::vitrail)
  get_filename_component(_vitrail_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(vitrail::vitrail SHARED IMPORTED)
  set_target_properties(
    vitrail::vitrail
    PROPERTIES IMPORTED_LOCATION "${_vitrail_prefix}/lib/libvitrail.so"
               IMPORTED_SONAME libvitrail.so
               INTERFACE_INCLUDE_DIRECTORIES "${_vitrail_prefix}/include"
               INTERFACE_COMPILE_FEATURES cxx_std_20)
  unset(_vitrail_prefix)
endif()
