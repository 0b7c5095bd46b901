#pragma once

#include <cstdint>

namespace vitrail {

using std::int64_t;

/// These take a positive divisor, and a dividend of either sign.
constexpr int64_t floor_div(int64_t a, int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return floor_div(a + b - 1, b); }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

}  // namespace vitrail
