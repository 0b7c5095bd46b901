#pragma once

#include <bit>
#include <cstdint>

namespace vitrail {

/// A set of small numbers, such as axes.
using Mask = std::uint64_t;

/// Empty for a negative position, which stands for "none".
constexpr Mask bit(int position) { return position < 0 ? 0 : Mask{1} << static_cast<unsigned>(position); }
constexpr bool has(Mask set, int position) { return (set & bit(position)) != 0; }
constexpr bool is_subset(Mask part, Mask whole) { return (part & ~whole) == 0; }
constexpr Mask first_bits(int count) { return count >= 64 ? ~Mask{0} : bit(count) - 1; }

/// Iterates over the members of a mask, smallest first: `for (const int axis : Bits{mask})`.
struct Bits {
  Mask rest = 0;

  constexpr Bits begin() const { return *this; }
  static constexpr Bits end() { return {}; }
  constexpr int operator*() const { return std::countr_zero(rest); }
  constexpr void operator++() { rest &= rest - 1; }
  constexpr bool operator==(const Bits&) const = default;
};

}  // namespace vitrail
