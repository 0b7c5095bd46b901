#pragma once

#include <optional>
#include <string_view>

namespace vitrail {

/// A number as a person or a spreadsheet wrote it, with a point or a comma as its decimal mark.
struct WrittenNumber {
  std::optional<double> with_point;  ///< Its value if the mark is a point, and commas group thousands.
  std::optional<double> with_comma;

  explicit WrittenNumber(std::string_view text);
  bool is_number() const { return with_point || with_comma; }
};

}  // namespace vitrail
