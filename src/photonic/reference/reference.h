#pragma once

#include <memory>
#include <span>

#include "photonic/hardware.h"

namespace vitrail::photonic {

/// One core, simulated device by device. It is slow, and shares none of the fast models' approximations.
class Reference {
 public:
  virtual ~Reference() = default;

  /// Sets the weights: `channels` rows of `columns` levels from -1 to 1. The rest of the tile gets 0.
  virtual void load(std::span<const double> weights, int64_t channels, int64_t columns) = 0;

  /// Sends one vector of `channels` levels through the tile, and converts each of its `columns` once. The
  /// ADC's full scale is a sum of `block / gain`, and the results are in units of the sum.
  virtual std::vector<double> read(std::span<const double> input, int64_t step, double gain) = 0;
};

/// The hardware's chip seed decides the fixed errors, and `seed` the noise. Rejects a `custom` core.
std::unique_ptr<Reference> make_reference(const Hardware& hardware, int64_t seed);

}  // namespace vitrail::photonic
