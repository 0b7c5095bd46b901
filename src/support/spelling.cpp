#include "support/spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace vitrail {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest_spelling(std::string_view name, std::span<const std::string_view> known) {
  const auto distance = [&](std::string_view other) { return edit_distance(name, other); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  const bool is_close = nearest != known.end() && distance(*nearest) <= (name.size() + 2) / 3;
  return is_close ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

}  // namespace vitrail
