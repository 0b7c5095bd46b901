#include "photonic/rewrite/scale.h"

#include <limits>

namespace vitrail::photonic {

Scalar scale_of(Space& space, const Scalar& value, Mask over, ScaleFormat format) {
  const auto u32 = [](std::uint32_t number) { return Scalar::integer(number, DType::u32); };
  // Magnitudes order as their bits do, with NaN last, and integers take one instruction to compare.
  const Scalar magnitude = bit_and(bitcast(value, DType::u32), u32(0x7fffffff));
  const Scalar largest = space.fold(Op::max, magnitude, over & value.axes());
  if (format == ScaleFormat::fp32) return bitcast(largest, DType::f32);
  const std::uint32_t dropped = format == ScaleFormat::bf16 ? 0xffff : 0x7fffff;
  const Scalar infinite = u32(0x7f800000);
  return bitcast(bit_and(minimum(largest, infinite) + u32(dropped), u32(~dropped)), DType::f32);
}

Scalar level_of(const Scalar& value, const Scalar& scale) {
  return value / maximum(scale, std::numeric_limits<float>::min());
}

}  // namespace vitrail::photonic
