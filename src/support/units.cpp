#include "support/units.h"

#include <fmt/core.h>

#include <cmath>
#include <initializer_list>
#include <iterator>
#include <string_view>

namespace vitrail {
namespace {

/// Three significant digits of the largest unit that keeps the figure at 1 or more.
std::string scaled(double value, double ratio, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; std::round(value) >= ratio && std::next(unit) != units.end(); ++unit) value /= ratio;
  int decimals = 0;
  if (unit != units.begin() && value < 99.95) decimals = value < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f}{}", value, decimals, *unit);
}

}  // namespace

std::string format_bytes(double bytes) {
  return scaled(bytes, 1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"});
}

std::string format_count(double count) { return scaled(count, 1000, {"", "k", "M", "G", "T", "P"}); }

std::string format_duration(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace vitrail
