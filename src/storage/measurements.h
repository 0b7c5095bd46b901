#pragma once

#include <array>
#include <vector>

#include "storage/files.h"

namespace vitrail {

using NumberPair = std::array<double, 2>;
using ColumnNames = std::array<std::string_view, 2>;

/// Two columns of numbers, from a CSV file as instruments and spreadsheets save it. The columns are those
/// whose headings hold the lower-case `names`, and they must agree in their units. Without names, the file
/// has two columns, and needs no headings. Rejects what could be read in two ways.
std::vector<NumberPair> read_measurements(const Path& path, const std::optional<ColumnNames>& names = {});

}  // namespace vitrail
