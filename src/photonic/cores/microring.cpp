#include <cmath>

#include "photonic/cores/cores.h"
#include "photonic/cores/effects.h"
#include "photonic/link_budget.h"

// Detunings are in half linewidths. A ring is a Lorentzian, and only next neighbours disturb each other.

namespace vitrail::photonic {
namespace {

template <class Real>
Real through(const Real& detuning) {
  return detuning * detuning / (1 + (detuning * detuning));
}

template <class Real>
Real detuning_for(const Real& through) {
  using std::sqrt;
  return sqrt(through / (1 - through));
}

/// The share of a central channel that gets past the other rings while their weights are 0. Calibration
/// makes up for it.
double past_resting_rings(double spacing, int64_t channels) {
  double past = 1;
  for (int64_t away = 1; away <= channels / 2; ++away) {
    past *= through((away * spacing) - 1) * through((away * spacing) + 1);
  }
  return past;
}

/// The weight that a channel meets.
Scalar actual_weight(const Block& block) {
  const Devices& devices = block.hardware().devices;
  const Microring& rings = devices.microring;
  const double half_width_nm = *rings.linewidth_nm / 2;
  const double spacing = rings.channel_spacing_nm.value_or(0) / half_width_nm;
  const double resting = spacing == 0 ? 1 : past_resting_rings(spacing, block.hardware().core.block);
  const double span = ring_weight_span(rings);

  const Scalar shift_nm =
      scaled(rings.shift_nm_per_k * devices.drift.kelvin_per_step, steps_since_calibration(block)) +
      deviation(block, resonance_variation(devices), {Scalar::index(block.channel())});
  const Scalar detuning = block.store(detuning_for((1 + (span * block.weight())) * (0.5 / resting)) +
                                      (shift_nm * (1 / half_width_nm)));

  Scalar past = resting * through(detuning);
  for (const int side : {-1, 1}) {
    // The next channel's weight may belong to a later token, so that ring counts as resting.
    if (spacing == 0 || (side > 0 && block.is_causal())) continue;
    const double at_rest = through((side * spacing) + detuning_for(0.5 / resting));
    past = past * (1 + block.neighbour((through((side * spacing) + detuning) * (1 / at_rest)) - 1, side));
  }
  return ((2 * past) - 1) * (1 / span);
}

}  // namespace

Scalar read_microring(Block& block) {
  const Microring& rings = block.hardware().devices.microring;
  const ReceiverNoise receiver = receiver_noise(block.hardware());
  const Scalar weight = rings.linewidth_nm ? actual_weight(block) : block.weight();
  const auto read = [&](const Scalar& input, int receivers) {
    const bool is_ideal = !rings.linewidth_nm && rings.conversions == 1;
    const Scalar mean = is_ideal ? block.exact() : block.dot(input, 1, weight, 1 / ring_weight_span(rings));
    // All of the light reaches one detector or the other.
    const Scalar shot = scaled(receiver.shot, block.sum(abs(input), 1));
    return read_out(block, {mean, block.store((receivers * receiver.thermal) + shot)});
  };
  if (rings.conversions == 1) return read(block.input(), 2);
  const Scalar positive = read(maximum(block.input(), 0), 1);
  return positive - read(maximum(-block.input(), 0), 1);
}

}  // namespace vitrail::photonic
