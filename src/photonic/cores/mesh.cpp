#include <cmath>

#include "photonic/cores/cores.h"
#include "photonic/cores/effects.h"
#include "photonic/link_budget.h"

// No decomposition is made. Small errors in the meshes add a random matrix to the tile, and the model draws
// one of the same variance. It takes the tile for a random one whose columns are all as long as this one.

namespace vitrail::photonic {
namespace {

/// The mean of a random square matrix's largest singular value squared, over a column's sum of squares. It is
/// the Tracy-Widom law's, whose own mean is -1.21.
double largest_power(double n) { return std::max(1.0, ((4 * n) - 2 - (1.21 * std::cbrt(16 * n))) / n); }

/// Of one phase shifter: its converter's rounding, its fixed error and its drift.
Scalar phase_variance(const Block& block) {
  const Devices& devices = block.hardware().devices;
  const Variation phases = phase_variation(devices);
  const double spacing = phase_spacing(devices.mesh);
  return (spacing * spacing / 12) + (phases.fixed * phases.fixed) +
         scaled(phases.per_step * phases.per_step, square(steps_since_calibration(block)));
}

/// Like the real error, it is fixed for a chip and a tile, and changes with the weights.
Scalar stray_weight(const Block& block) {
  const auto codes = static_cast<double>(largest_code(block.hardware().core.weight_bits.value_or(16)));
  return block.fixed_normal("mesh", {Scalar::index(block.channel()), Scalar::index(block.port()),
                                     cast(round(block.weight() * codes), DType::i32)});
}

}  // namespace

Scalar read_mesh(Block& block) {
  const auto n = static_cast<double>(block.hardware().core.block);
  const Scalar weights = sum_of_squares(block, block.weight());
  const Scalar phase = phase_variance(block);
  const double loss = std::pow(loss_variation(block.hardware().devices).fixed, 2);

  // A receiver that is in phase sees only the errors that turn a pair of modes, which are the inner
  // shifters', and those of the attenuators.
  const Scalar spread = scaled((((n - 1) / 2) + largest_power(n) - 1) / n, phase) + (2 * loss * (n - 1) / n);
  Scalar mean = block.exact();
  if (!spread.is_constant(0)) {
    const Scalar stray = block.dot(block.input(), 1, stray_weight(block), normal_bound);
    mean =
        (block.store(exp(n * (loss - phase))) * mean) + (per_column(block, sqrt(spread * weights)) * stray);
  }

  // The budget is for a tile of ones, whose largest singular value is n. A smaller one leaves more light.
  const auto budget = link_budget(block.hardware());
  if (!budget) return read_out(block, {mean});
  const double oscillator = n * budget->oscillator_mw / budget->detector_mw;
  const double floor = budget->noise.thermal + (budget->noise.shot * oscillator);
  return read_out(block, {mean, per_column(block, floor * largest_power(n) / (n * n) * weights)},
                  budget->noise.shot / n);
}

}  // namespace vitrail::photonic
