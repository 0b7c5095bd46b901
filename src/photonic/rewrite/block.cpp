#include "photonic/rewrite/block.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/rewrite.h"
#include "ops/functions.h"
#include "photonic/rewrite/noise.h"
#include "photonic/rewrite/single_precision.h"

namespace vitrail::photonic {
namespace {

constexpr int64_t largest_i16 = std::numeric_limits<std::int16_t>::max();
constexpr int64_t largest_i32 = std::numeric_limits<std::int32_t>::max();

Scalar fixed_point(const Scalar& formula, double bound, int64_t largest, DType type) {
  const auto limit = static_cast<double>(largest);
  return nearest_integer(clamp(formula * (limit / bound), -limit, limit), type);
}

}  // namespace

const Hardware& Block::hardware() const { return site_.hardware; }
Scalar Block::input() const { return input_.level(); }
Scalar Block::weight() const { return weight_.level(); }
Index Block::channel() const { return site_.space.position({site_.space.channels}); }
Index Block::port() const {
  return site_.space.position({site_.space.columns}) % hardware().core.tile_columns();
}
Scalar Block::step() const { return site_.step; }
bool Block::is_causal() const { return site_.is_causal; }

Codes Block::encoded(const Scalar& formula, double bound, int64_t largest) const {
  return {store(fixed_point(formula, bound, largest, DType::i16)), largest};
}

Scalar Block::sum_of_levels(const Codes& a, const Codes& b, double unit) const {
  return cast(sum_of_codes(site_.space, a, b), DType::f32) *
         (unit / static_cast<double>(a.largest * b.largest));
}

Scalar Block::exact() const { return sum_of_levels(input_, weight_, 1); }

Scalar Block::dot(const Scalar& of_input, double input_bound, const Scalar& of_weight,
                  double weight_bound) const {
  const auto is_coded = [](const Scalar& formula, const Codes& codes) {
    return formula.digest() == codes.level().digest() && codes.largest + codes.offset <= 4096 &&
           !is_float(codes.stored.type());
  };
  const bool keeps_input = is_coded(of_input, input_);
  const bool keeps_weight = is_coded(of_weight, weight_);
  // The two sides share what a 32-bit sum has room for.
  const int64_t room = largest_i32 / hardware().core.block;
  const auto beside = [&](const Codes& other) {
    return std::min(room / (other.largest + other.offset), largest_i16);
  };
  const auto even_share = std::min(static_cast<int64_t>(std::sqrt(room)), largest_i16);
  const Codes a =
      keeps_input ? input_ : encoded(of_input, input_bound, keeps_weight ? beside(weight_) : even_share);
  const Codes b = keeps_weight ? weight_ : encoded(of_weight, weight_bound, beside(a));
  return sum_of_levels(a, b, (keeps_input ? 1 : input_bound) * (keeps_weight ? 1 : weight_bound));
}

Scalar Block::sum(const Scalar& formula, double bound) const {
  const auto is_weight = [&](const Scalar& load) {
    return load.access().value == weight_.stored.access().value;
  };
  const bool of_weights =
      (formula.axes() & site_.space.columns) != 0 || std::ranges::any_of(loads_in({&formula, 1}), is_weight);
  if (is_causal() && of_weights)
    return dot(select(equal(input_.stored, input_.offset), 0, 1), 1, formula, bound);
  // Integers add up to the same in any order.
  const int64_t largest = std::min<int64_t>(largest_i32 / hardware().core.block, 1 << 21);
  const Scalar total =
      site_.space.fold(Op::add, fixed_point(formula, bound, largest, DType::i32), site_.space.channels);
  return cast(total, DType::f32) * (bound / static_cast<double>(largest));
}

Scalar Block::neighbour(const Scalar& formula, int distance) const {
  return site_.space.moved(formula, site_.space.channels, channel() + distance);
}

Scalar Block::store(const Scalar& formula) const { return site_.space.store(formula); }

Scalar Block::bits(std::string_view name, Per per) const {
  return site_.random_bits(fmt::format("{} in pass {}", name, pass_), per);
}
Scalar Block::normal(std::string_view name, Per per) const { return normal_from(bits(name, per)); }

Scalar Block::fixed_normal(std::string_view name, const std::vector<Scalar>& device) const {
  return photonic::fixed_normal(hardware().devices.chip_seed, name, device);
}

// Without noise, sums often fall exactly between two codes. In f64 both sides of this quotient are exact.
Scalar Block::exact_steps() const {
  const Core& core = hardware().core;
  const Scalar sum = cast(sum_of_codes(site_.space, input_, weight_), DType::f64);
  return sum * (cast(site_.gain, DType::f64) * static_cast<double>(largest_code(core.adc_bits.value()))) /
         static_cast<double>(input_.largest * weight_.largest * core.block);
}

Scalar Block::convert(const Analog& signal, const std::function<Scalar(const Scalar&)>& distort) {
  const Core& core = hardware().core;
  const double readout = hardware().noise.readout_lsb;
  const bool is_quiet = signal.variance.is_constant(0) && readout == 0;
  const int64_t reads = is_quiet ? 1 : hardware().recipe.reads;
  const double largest = largest_reading(core);
  const Scalar steps_per_unit = core.adc_bits ? site_.gain * (largest / static_cast<double>(core.block)) : 1;
  const auto with_noise = [&](const Scalar& mean, const Scalar& variance) {
    if (variance.is_constant(0)) return mean;
    return mean + (sqrt(variance) * normal(fmt::format("read {}", conversions_++), Per::reading));
  };

  Scalar total = 0;
  for (int64_t read = 0; read < reads; ++read) {
    const Analog ahead = distort ? Analog{distort(with_noise(signal.mean, signal.variance))} : signal;
    const Scalar optical =
        ahead.variance.is_constant(0) ? 0 : ahead.variance * (steps_per_unit * steps_per_unit);
    Scalar steps = with_noise(ahead.mean * steps_per_unit, optical + (readout * readout));
    if (core.adc_bits) {
      if (is_quiet && ahead.mean.digest() == exact().digest()) steps = exact_steps();
      if (site_.keeps_readings) {
        steps = store(steps);
        site_.readings.push_back(abs(cast(steps, DType::f32)));
      }
      steps = clamp(cast(round(steps), DType::f32), -largest, largest);
    }
    total = total + steps;
  }
  return total * (1 / (steps_per_unit * static_cast<double>(reads)));
}

}  // namespace vitrail::photonic
