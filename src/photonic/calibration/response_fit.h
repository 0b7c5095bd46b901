#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "storage/measurements.h"

namespace vitrail::photonic {

/// How a core answers a sum z: with `gain * z + offset` plus Gaussian noise, rounded and then clipped.
struct Response {
  double gain = 1;
  double offset = 0;
  /// The noise's variance is `noise_floor + noise_growth * |z| ^ noise_power`, without the rounding's.
  double noise_floor = 0;
  double noise_growth = 0;
  int noise_power = 0;  ///< 1 as for shot noise, 2 as for intensity noise, or 0 if the noise does not grow.
  double step = 0;      ///< Between the readings' levels, or 0 if they have none.
  std::optional<double> lowest;  ///< Where readings clip, if they do.
  std::optional<double> highest;

  double mean(double z) const { return (gain * z) + offset; }
  double variance(double z) const {
    return noise_floor + (noise_growth * std::pow(std::abs(z), noise_power));
  }
  bool clips(double reading) const { return reading == lowest || reading == highest; }
};

/// The most likely response, from pairs of an expected sum and its reading. Rejects pairs that cannot tell.
Response fit_response(std::span<const NumberPair> pairs);

}  // namespace vitrail::photonic
