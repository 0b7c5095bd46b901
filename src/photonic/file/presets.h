#pragma once

#include <span>
#include <string_view>

namespace vitrail::photonic {

struct Preset {
  std::string_view name;
  std::string_view text;
};

/// The files of hardware/, which cmake/hardware_presets.cmake builds into the library. Sorted by name.
std::span<const Preset> presets();

}  // namespace vitrail::photonic
