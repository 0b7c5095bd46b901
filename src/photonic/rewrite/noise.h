#pragma once

#include <span>

#include "graph/scalar.h"

// Noise that is a function of its position, and costs about twenty vector instructions. Two random keys, such
// as a row's and a column's, are hashed well and seldom, and each element only mixes its two.

namespace vitrail::photonic {

/// The u32 key of one position, given by some integers, in the stream that a u64 picks.
Scalar noise_key(const Scalar& stream, const std::vector<Scalar>& position);

/// 32 random bits from two keys.
Scalar mixed(const Scalar& first, const Scalar& second);

/// Between -1/2 and 1/2.
Scalar uniform_from(const Scalar& bits);

/// Standard normal. Its quantiles are within 0.003 of the true ones up to 4, and end at 5.4.
Scalar normal_from(const Scalar& bits);

/// A standard normal number that a chip's seed, a name and some integers decide.
Scalar fixed_normal(int64_t chip_seed, std::string_view name, const std::vector<Scalar>& device);
/// The same number, to within 0.001.
double fixed_normal(int64_t chip_seed, std::string_view name, std::span<const int64_t> device);

}  // namespace vitrail::photonic
