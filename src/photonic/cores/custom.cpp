#include "graph/rewrite.h"
#include "ops/functions.h"
#include "photonic/cores/cores.h"
#include "photonic/file/curve.h"
#include "photonic/file/interpolation.h"

namespace vitrail::photonic {
namespace {

/// A bound comes from samples, which may miss the very peak.
constexpr double headroom = 1.125;

struct Bounded {
  Scalar value;
  double bound = 1;
};

Scalar within(const Scalar& x, double bound) { return clamp(x, -bound, bound); }
Bounded squared(const Bounded& x) { return {x.value * x.value, x.bound * x.bound}; }

/// Each curve has its own fixed error for each of its devices.
Scalar mismatch(const Block& block, std::string_view name, Signal signal) {
  std::vector<Scalar> device;
  if (signal != Signal::reading) device.push_back(Scalar::index(block.channel()));
  if (signal != Signal::input) device.push_back(Scalar::index(block.port()));
  return block.store(within(block.fixed_normal(name, device), most_deviations));
}

/// The curve at `value`. Only the variables that it uses are built.
Scalar evaluate(const Block& block, std::string_view name, const Curve& curve, Signal signal,
                const Scalar& value) {
  if (curve.formula.empty()) return interpolate(block.graph(), curve.table, value);
  const auto norm = [&](const Scalar& operand) { return sqrt(block.sum(operand * operand, 1)); };
  return rewrite(expression_of(curve.formula, signal), [&](const Scalar& part) -> Scalar {
    if (part.op() != Op::argument) return part;
    switch (static_cast<CurveVariable>(part.position())) {
      case CurveVariable::level: break;
      case CurveVariable::channel: return real(block.channel());
      case CurveVariable::port: return real(block.port());
      case CurveVariable::step: return cast(block.step(), DType::f32);
      case CurveVariable::mismatch: return mismatch(block, name, signal);
      case CurveVariable::block: return real(block.hardware().core.block);
      case CurveVariable::x_sum: return block.sum(block.input(), 1);
      case CurveVariable::w_sum: return block.sum(block.weight(), 1);
      case CurveVariable::x_norm: return norm(block.input());
      case CurveVariable::w_norm: return norm(block.weight());
    }
    return value;
  });
}

Bounded of_operand(const Block& block, std::string_view name, const Curve& curve, Signal signal) {
  const Scalar operand = signal == Signal::input ? block.input() : block.weight();
  if (!curve.is_given()) return {operand};
  const double bound = curve.bound > 0 ? curve.bound * headroom : 1;
  return {within(evaluate(block, name, curve, signal, operand), bound), bound};
}

/// What the modulator sends. All columns see the same noise on it.
Bounded sent_input(const Block& block) {
  const Custom& custom = block.hardware().custom;
  Bounded input = of_operand(block, "input", custom.input, Signal::input);
  if (custom.input_noise.is_given()) {
    const Bounded deviation = of_operand(block, "input noise", custom.input_noise, Signal::input);
    input.value = input.value + deviation.value * within(block.normal("input", Per::input), most_deviations);
    input.bound += deviation.bound * most_deviations;
  }
  // Light in a masked channel would carry a later token's value.
  if (block.is_causal() && (custom.input.is_given() || custom.input_noise.is_given()))
    input.value = select(equal(block.input(), 0), 0, input.value);
  return input;
}

Scalar dot(const Block& block, const Bounded& input, const Bounded& weight) {
  return block.dot(input.value, input.bound, weight.value, weight.bound);
}

/// The weights' noises are independent, so their sum is one Gaussian.
Scalar variance_from_weights(const Block& block, const Bounded& input) {
  const Curve& noise = block.hardware().custom.weight_noise;
  const Bounded power = squared(input);
  const Bounded variance = squared(of_operand(block, "weight noise", noise, Signal::weight));
  if (variance.value.op() == Op::constant) return variance.value * block.sum(power.value, power.bound);
  return dot(block, power, variance);
}

}  // namespace

Scalar read_custom(Block& block) {
  const Custom& custom = block.hardware().custom;
  const Bounded input = sent_input(block);
  const bool is_linear =
      !custom.input.is_given() && !custom.input_noise.is_given() && !custom.weight.is_given();
  Analog signal{is_linear ? block.exact()
                          : dot(block, input, of_operand(block, "weight", custom.weight, Signal::weight))};
  if (custom.weight_noise.is_given()) signal.variance = variance_from_weights(block, input);
  if (custom.readout_noise.is_given()) {
    const Scalar deviation =
        evaluate(block, "readout noise", custom.readout_noise, Signal::reading, signal.mean);
    signal.variance = signal.variance + deviation * deviation;
  }
  if (!custom.readout.is_given()) return block.convert(signal);
  return block.convert(signal, [&](const Scalar& noisy) {
    return evaluate(block, "readout", custom.readout, Signal::reading, noisy);
  });
}

}  // namespace vitrail::photonic
