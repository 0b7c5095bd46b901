#pragma once

#include <array>
#include <vector>

#include "storage/files.h"

// Two columns of numbers, from a CSV file as instruments and spreadsheets save it. What could be read in two
// ways is rejected.

namespace vitrail {

using NumberPair = std::array<double, 2>;
using ColumnNames = std::array<std::string_view, 2>;

/// The columns whose headings hold the lower-case `names`. They must agree in their units.
std::vector<NumberPair> read_columns(const Path& path, const ColumnNames& names);

/// The file's only two columns of numbers. The argument is the first, unless the second has its name.
std::vector<NumberPair> read_function(const Path& path, std::string_view argument);

}  // namespace vitrail
