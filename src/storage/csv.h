#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vitrail {

struct CsvRow {
  int line = 0;  ///< Where it starts, from 1.
  std::vector<std::string> cells;

  /// Empty past the row's end.
  std::string_view cell(std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

/// Splits text into cells, without their quotes and the spaces around them. Leaves out the empty cells at a
/// row's end, and empty rows. A run of spaces is one separator.
std::vector<CsvRow> split_csv(std::string_view text, char separator);

}  // namespace vitrail
