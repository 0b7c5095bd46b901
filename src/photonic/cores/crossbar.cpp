#include <cmath>
#include <numbers>

#include "photonic/cores/cores.h"
#include "photonic/cores/effects.h"
#include "photonic/link_budget.h"

// A coupler that moves a share k across, with a phase d between the factors, gives
//     2 sqrt(k (1 - k)) cos(d) x w + (2k - 1) (x² - w²) / 2.
// All but the first term come from sums over one operand, so the model needs one product.

namespace vitrail::photonic {
namespace {

/// With this step for each channel from the centre, the sine is 2k - 1 and the cosine is 2 sqrt(k (1 - k)).
double angle_per_channel(const Crossbar& nodes) {
  return std::numbers::pi / 2 * nodes.dispersion_per_nm * nodes.channel_spacing_nm;
}

double mean_mixing(const Crossbar& nodes, int64_t channels) {
  const double half = angle_per_channel(nodes) / 2;
  return half == 0 ? 1 : std::sin(channels * half) / (channels * std::sin(half));
}

/// The sum of (2k - 1) level² / 2.
Scalar unbalanced(const Block& block, const Scalar& level) {
  const double angle = angle_per_channel(block.hardware().devices.crossbar);
  if (angle == 0) return 0;
  const Scalar from_centre = real(block.channel()) - ((block.hardware().core.block - 1) / 2.0);
  return block.sum(block.store(sin(angle * from_centre) / 2) * square(level), 0.5);
}

/// The terms over which the sum of the weights' squares runs.
Scalar term_count(const Block& block) {
  if (!block.is_causal()) return block.sum(1, 1);
  return maximum(block.sum(select(equal(block.input(), 0), 0, 1), 1), 1);
}

/// The variance of one term over its square, from both modulators and the phase noise.
Scalar term_variance(const Crossbar& nodes, const Scalar& bias) {
  const double modulators = std::expm1(2 * std::log1p(nodes.operand_noise * nodes.operand_noise));
  const double blur = -std::expm1(-nodes.phase_noise_rad * nodes.phase_noise_rad);
  const Scalar off = square(sin(bias));
  const Scalar of_cosine = scaled(blur, (blur / 2) + ((1 - blur) * off));
  return scaled(1 + modulators, of_cosine) + scaled(modulators * (1 - blur), 1 - off);
}

}  // namespace

Scalar read_crossbar(Block& block) {
  const Devices& devices = block.hardware().devices;
  const Crossbar& nodes = devices.crossbar;
  const ReceiverNoise receiver = receiver_noise(block.hardware());
  const Scalar inputs = sum_of_squares(block, block.input());
  const Scalar weights = sum_of_squares(block, block.weight());
  const Scalar bias = deviation(block, phase_variation(devices));

  const double contrast = mean_mixing(nodes, block.hardware().core.block) *
                          std::exp(-nodes.phase_noise_rad * nodes.phase_noise_rad / 2);
  const double brightness = 1 + (nodes.operand_noise * nodes.operand_noise);
  Scalar mean = block.store(contrast * cos(bias)) * block.exact();
  mean = mean + scaled(brightness, unbalanced(block, block.input()) - unbalanced(block, block.weight()));
  if (const Variation couplers = coupler_variation(devices); !couplers.is_absent()) {
    mean = mean + (deviation(block, couplers) * (inputs - weights));
  }

  // The sum of x² w² is taken as that of x², times the mean of w².
  Scalar per_input = receiver.shot / 2;
  if (const Scalar of_term = block.store(term_variance(nodes, bias)); !of_term.is_constant(0)) {
    per_input = per_column(block, per_input + (of_term * weights * block.store(1 / term_count(block))));
  }
  const Scalar floor = per_column(block, receiver.thermal + scaled(receiver.shot / 2, weights));
  const Scalar variance = per_input.is_constant(0) ? floor : floor + (per_input * inputs);
  return read_out(block, {mean, variance}, nodes.output_noise * nodes.output_noise);
}

}  // namespace vitrail::photonic
