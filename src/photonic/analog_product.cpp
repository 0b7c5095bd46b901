#include "photonic/analog_product.h"

#include "photonic/connection.h"
#include "photonic/cores/cores.h"
#include "photonic/scale.h"

namespace vitrail::photonic {
namespace {

Mask reading_axes(const Space& space) { return space.batch | space.blocks | space.rows | space.columns; }

Tensor as_tensor(const Space& space, const Scalar& value) {
  return compute(space.graph(), {}, [&](const Axes&) { return value; });
}

Scalar read_driver(Site& site, const Tensor& driver, const Codes& input, const Codes& weight) {
  Space& space = site.space;
  const Mask tiles = space.batch | space.blocks;
  const Tensor inputs = space.flattened(input.level(), {tiles, space.rows, space.channels});
  const Tensor weights = space.flattened(weight.level(), {tiles, space.channels, space.columns});
  const Tensor step = as_tensor(space, site.step);
  const Tensor gain = as_tensor(space, site.gain);
  const int64_t reads = site.hardware.recipe.reads;
  Scalar total = 0;
  for (int64_t read = 0; read < reads; ++read) {
    const Scalar reading = space.read_flattened(read_through_driver(driver, step, gain, inputs, weights),
                                                {tiles, space.rows, space.columns});
    // A reading at the end of the range is taken to have been past it.
    const Scalar share = abs(reading) * site.gain / static_cast<double>(site.hardware.core.block);
    if (site.keeps_readings) site.readings.push_back(select(less(share, 1 - 1e-6), share, 2));
    total = total + reading;
  }
  return total / static_cast<double>(reads);
}

}  // namespace

Tensor analog_product(Site& site, const Tensor& driver) {
  const Operands operands = quantize(site);
  Scalar total = 0;
  int pass = 0;
  for (const Operand& input : operands.inputs) {
    for (const Operand& weight : operands.weights) {
      Block block(site, input.codes, weight.codes, pass++);
      const Scalar reading = driver ? read_driver(site, driver, input.codes, weight.codes) : read_core(block);
      total = total + (reading * input.scale * weight.scale);
    }
  }
  return site.space.total(total);
}

Tensor peak_reading(Site& site) {
  Scalar peak = 0;
  for (const Scalar& reading : site.readings)
    peak = maximum(peak, scale_of(site.space, reading, reading_axes(site.space)));
  return as_tensor(site.space, peak);
}

Tensor clipping_rate(Site& site) {
  Space& space = site.space;
  const double half_step = 0.5 / static_cast<double>(largest_code(site.hardware.core.adc_bits.value_or(2)));
  Scalar rate = 0;
  for (const Scalar& reading : site.readings) {
    const Scalar clipped =
        space.fold(Op::add, select(less(1 + half_step, abs(reading)), 1, 0), reading_axes(space));
    rate = rate + (clipped / real(max(space.count(reading_axes(space)) * std::ssize(site.readings), 1)));
  }
  return as_tensor(space, rate);
}

}  // namespace vitrail::photonic
