#include "photonic/rewrite/analog_product.h"

#include <ranges>

#include "photonic/chip/connection.h"
#include "photonic/cores/cores.h"

namespace vitrail::photonic {
namespace {

Tensor fold_readings(Space& space, Op op, const Scalar& term) {
  const Mask axes = space.batch | space.blocks | space.rows | space.columns;
  return {space.graph(), space.fold(op, select(space.factors().live, term, 0), axes).access().value};
}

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
    const double largest = largest_reading(site.hardware.core);
    const Scalar steps = abs(reading) * site.gain * (largest / static_cast<double>(site.hardware.core.block));
    if (site.keeps_readings) site.readings.push_back(select(less(steps, largest - 0.5), steps, largest + 1));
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
  Scalar peak = site.readings.empty() ? 0 : site.readings[0];
  for (const Scalar& reading : site.readings | std::views::drop(1)) peak = maximum(peak, reading);
  // The bits of magnitudes order as they do.
  return fold_readings(site.space, Op::max, bitcast(peak, DType::u32));
}

Tensor clipping_rate(Site& site) {
  const double limit = largest_reading(site.hardware.core) + 0.5;
  Scalar clipped = 0;
  for (const Scalar& reading : site.readings) clipped = clipped + select(less(limit, reading), 1, 0);
  const Tensor count = fold_readings(site.space, Op::add, clipped);
  const Tensor all = fold_readings(site.space, Op::add, static_cast<double>(site.readings.size()));
  return as_tensor(site.space, count() / maximum(all(), 1));
}

}  // namespace vitrail::photonic
