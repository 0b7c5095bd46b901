#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace vitrail {

/// Changes ASCII letters only.
std::string lower_case(std::string_view text);

/// Without the ASCII white space at either end.
std::string_view trimmed(std::string_view text);

/// The finite number that the whole text spells, in any locale as in C.
std::optional<double> parse_number(std::string_view text);

}  // namespace vitrail
