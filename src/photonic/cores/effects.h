#pragma once

#include "photonic/rewrite/block.h"
#include "photonic/variation.h"

// What the models of several kinds of core have in common.

namespace vitrail::photonic {

/// No normal number of a `Block` is larger.
inline constexpr double normal_bound = 6;

/// `factor * formula`, or the constant 0, so that an effect that is left out costs nothing.
Scalar scaled(double factor, const Scalar& formula);
Scalar square(const Scalar& x);

Scalar steps_since_calibration(const Block& block);

/// How far off a device of this column is. `device` names it together with the port, which comes last.
Scalar deviation(const Block& block, const Variation& variation, std::vector<Scalar> device = {});

/// The sum of the squares of `block.input()` or `block.weight()`.
Scalar sum_of_squares(const Block& block, const Scalar& level);

/// Stores a formula of sums of weights, except where those differ for each reading.
Scalar per_column(const Block& block, const Scalar& formula);

/// Adds the laser's intensity noise and `relative_variance`, then the output's gain error and offset, and
/// converts.
Scalar read_out(Block& block, const Analog& signal, double relative_variance = 0);

}  // namespace vitrail::photonic
