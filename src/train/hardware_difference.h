#pragma once

#include <optional>
#include <string>

namespace vitrail {

/// Compares the texts of two hardware files, of which an empty one stands for no hardware. Nothing if they
/// describe the same hardware, and otherwise a phrase such as "its hardware has core.gain = 8, not 4".
std::optional<std::string> hardware_difference(const std::string& stored, const std::string& given);

}  // namespace vitrail
