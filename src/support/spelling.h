#pragma once

#include <span>
#include <string>
#include <string_view>

namespace vitrail {

/// "; did you mean 'x'?" with the nearest of the known names, or nothing if none is near.
std::string suggest_spelling(std::string_view name, std::span<const std::string_view> known);

}  // namespace vitrail
