#include "photonic/rewrite/rotation.h"

#include <cmath>

#include "graph/rewrite.h"
#include "photonic/rewrite/noise.h"
#include "photonic/rewrite/scale.h"
#include "photonic/rewrite/single_precision.h"

namespace vitrail::photonic {
namespace {

/// The matrix of Sylvester, with a fixed random sign for each row.
Tensor hadamard_matrix(Graph& graph, int64_t size) {
  return compute(graph, {size, size}, [&](const Axes& i) {
    const auto number = [](const Index& index) { return cast(Scalar::index(index), DType::u32); };
    const Scalar shared = bit_and(number(i[0]), number(i[1]));
    Scalar parity = noise_key(Scalar::integer(size, DType::u64), {number(i[0])});
    for (int place = 0; place < std::countr_zero(static_cast<std::uint64_t>(size)); ++place)
      parity = bit_xor(parity, shift_right(shared, place));
    return cast(1 - (2 * cast(bit_and(parity, 1), DType::i32)), DType::i16);
  });
}

}  // namespace

Rotated rotate(Space& space, const Scalar& value, Mask scope) {
  const int64_t size = space.channels == 0 ? 1 : space.extent(space.last_channel_axis()).constant_part();
  if (size == 1) return {value, 1};
  constexpr double largest = 32767;
  const Scalar scale = scale_of(space, value, scope);
  const Scalar fixed = space.store(nearest_integer(level_of(value, scale) * largest, DType::i16));
  const Tensor matrix = hadamard_matrix(space.graph(), size);
  const Scalar sums = space.mix(fixed, matrix);
  return {cast(sums, DType::f32), scale * (1 / (largest * std::sqrt(static_cast<double>(size))))};
}

}  // namespace vitrail::photonic
