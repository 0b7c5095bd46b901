# Builds hardware/*.toml into the library, so that the presets need no files where it is installed.
file(GLOB preset_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/hardware/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})
set(preset_rows "")
foreach(preset_file IN LISTS preset_files)
  cmake_path(GET preset_file STEM preset_name)
  file(READ ${preset_file} preset_text)
  string(APPEND preset_rows "{\"${preset_name}\", R\"preset(${preset_text})preset\"},\n")
endforeach()

set(hardware_presets_source ${CMAKE_BINARY_DIR}/hardware_presets.cpp)
file(CONFIGURE OUTPUT ${hardware_presets_source} @ONLY CONTENT [[
#include <vector>
#include "photonic/file/presets.h"
std::span<const vitrail::photonic::Preset> vitrail::photonic::presets() {
  static const std::vector<Preset> all{@preset_rows@};
  return all;
}
]])
