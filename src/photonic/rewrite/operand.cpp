#include "photonic/rewrite/operand.h"

#include <cmath>
#include <limits>

#include "ops/functions.h"
#include "photonic/rewrite/noise.h"
#include "photonic/rewrite/rotation.h"
#include "photonic/rewrite/scale.h"
#include "photonic/rewrite/single_precision.h"

namespace vitrail::photonic {
namespace {

/// Byte products take an unsigned operand and a signed one.
constexpr int unsigned_offset = 128;

bool applies(Applied setting, bool is_gradient) {
  return setting == Applied::all || (setting == Applied::gradients && is_gradient);
}

/// How one side's converter works.
struct Converter {
  Per side = Per::input;
  std::optional<int64_t> bits;
  int64_t slices = 1;
  DType type = DType::i16;
  bool dithers = false;
};

Converter converter_of(const Site& site, Per side) {
  const Core& core = site.hardware.core;
  const Recipe& recipe = site.hardware.recipe;
  const bool is_input = side == Per::input;
  Converter converter{
      .side = side,
      .bits = is_input ? core.input_bits : core.weight_bits,
      .slices = is_input ? recipe.input_slices : recipe.weight_slices,
      .dithers = applies(recipe.stochastic_rounding, is_input && site.kind.role != ProductRole::forward)};
  constexpr int64_t byte = 8;
  if (core.input_bits && core.weight_bits && std::max(*core.input_bits, *core.weight_bits) <= byte)
    converter.type = is_input == site.space.input_is_vector() ? DType::i8 : DType::u8;
  return converter;
}

std::vector<Operand> slices_of(Site& site, const Converter& converter, Scalar level, Scalar scale) {
  if (!converter.bits) return {{{site.space.store(level)}, scale}};
  const int64_t largest = largest_code(*converter.bits);
  const auto steps = static_cast<double>(largest);
  const int offset = converter.type == DType::u8 ? unsigned_offset : 0;
  std::vector<Operand> slices;
  for (int64_t slice = 1; slice <= converter.slices; ++slice) {
    Scalar wanted = level * steps;
    if (converter.dithers && slice == converter.slices) {
      const Scalar dither = uniform_from(site.random_bits("rounding", converter.side));
      wanted = clamp(wanted + dither, -steps, steps);
    }
    slices.push_back(
        {{site.space.store(nearest_integer(wanted, converter.type, offset)), largest, offset}, scale});
    level = 2 * (rounded(wanted) - round(wanted));
    scale = scale / (2 * steps);
  }
  return slices;
}

Scalar random_sign(Site& site) {
  return select(less(bitcast(site.vector_bits(Per::input), DType::i32), 0), -1, 1);
}

}  // namespace

Scalar Codes::level() const {
  // A step that is rounded down keeps levels within 1, and spares a division.
  const float nearest = 1.0F / static_cast<float>(largest);
  const float step =
      double{nearest} * static_cast<double>(largest) > 1 ? std::nextafter(nearest, 0.0F) : nearest;
  return cast(stored - offset, DType::f32) * step;
}

Scalar sum_of_codes(Space& space, const Codes& a, const Codes& b) {
  if (b.offset != 0) return sum_of_codes(space, b, a);
  const int64_t most = space.count(space.channels).constant_part() * (a.largest + a.offset) * b.largest;
  // Larger sums are still exact in f64, which multiplies faster than i64.
  DType type = most <= std::numeric_limits<std::int32_t>::max() ? DType::i32 : DType::f64;
  if (is_float(a.stored.type()) || is_float(b.stored.type())) type = DType::f32;
  const Scalar other = cast(b.stored, type);
  const Scalar sum = space.fold(Op::add, cast(a.stored, type) * other, space.channels);
  return a.offset == 0 ? sum : sum - space.fold(Op::add, other * a.offset, space.channels);
}

Operands quantize(Site& site) {
  Space& space = site.space;
  const Recipe& recipe = site.hardware.recipe;
  const ScaleFormat format = site.hardware.core.scale_format;
  const bool rotates = !site.is_causal && applies(recipe.hadamard, site.kind.role != ProductRole::forward);
  if (rotates) space.group_channels(recipe.hadamard_size, site.hardware.core.block);
  const Mask scope = space.channels | (recipe.scaling == Scaling::vector ? space.blocks : 0);
  const auto convert = [&](Per side, const Scalar& value) {
    const Rotated turned = rotates ? rotate(space, value, scope) : Rotated{value, 1};
    const Scalar scale = scale_of(space, turned.value, scope, format);
    const Scalar sign = side == Per::input && recipe.chopping ? random_sign(site) : 1;
    return slices_of(site, converter_of(site, side), level_of(turned.value, scale) * sign,
                     scale * turned.unit * sign);
  };
  const Scalar input = rounded(space.factors().input);
  const Scalar weight = rounded(space.factors().weight);
  if (!site.is_causal) {
    std::vector<Operand> weights = convert(Per::weight, weight);
    return {convert(Per::input, input), std::move(weights)};
  }
  // A block's scale would span later tokens. So each token has its own, which the inputs carry.
  const Scalar scale = scale_of(space, weight, space.columns, format);
  std::vector<Operand> weights = slices_of(site, converter_of(site, Per::weight), level_of(weight, scale), 1);
  return {convert(Per::input, input * scale), std::move(weights)};
}

}  // namespace vitrail::photonic
