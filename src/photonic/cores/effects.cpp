#include "photonic/cores/effects.h"

#include "photonic/link_budget.h"

namespace vitrail::photonic {
namespace {

Scalar period(const Block& block) {
  return Scalar::integer(calibration_period(block.hardware().devices.drift), DType::i64);
}

}  // namespace

Scalar scaled(double factor, const Scalar& formula) {
  return factor == 0 || formula.is_constant(0) ? 0 : factor * formula;
}

Scalar square(const Scalar& x) { return x * x; }

Scalar steps_since_calibration(const Block& block) {
  return block.store(cast(remainder(block.step(), period(block)), DType::f32));
}

Scalar deviation(const Block& block, const Variation& variation, std::vector<Scalar> device) {
  if (variation.is_absent()) return 0;
  device.push_back(Scalar::index(block.port()));
  const Scalar fixed = block.fixed_normal(variation.name, device);
  device.push_back(block.store(quotient(block.step(), period(block))));
  const Scalar drift = steps_since_calibration(block) * block.fixed_normal(variation.name, device);
  return block.store(scaled(variation.fixed, fixed) + scaled(variation.per_step, drift));
}

Scalar sum_of_squares(const Block& block, const Scalar& level) { return block.sum(square(level), 1); }

Scalar per_column(const Block& block, const Scalar& formula) {
  return block.is_causal() ? formula : block.store(formula);
}

Scalar read_out(Block& block, const Analog& signal, double relative_variance) {
  const Devices& devices = block.hardware().devices;
  const double relative = receiver_noise(block.hardware()).intensity + relative_variance;
  const Scalar gain = 1 + deviation(block, gain_variation(devices));
  const Scalar mean = signal.mean * block.store(gain);
  return block.convert(
      {mean + deviation(block, offset_variation(devices)), signal.variance + scaled(relative, square(mean))});
}

}  // namespace vitrail::photonic
