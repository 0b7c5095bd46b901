#include "ops/rotary.h"

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/dimensions.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "support/error.h"

namespace vitrail {
namespace {

Tensor rotated(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved) {
  const Index& pairs = cosines.size(-1);
  return compute(x.graph(), x.shape(), [&](const Axes& i) {
    const Index& feature = i.back();
    const Index turned = (pairs * 2) - 1 - feature;
    const Index second = interleaved ? feature % 2 : feature - pairs;
    const Index pair = interleaved ? feature / 2 : feature % pairs;
    const auto angle = [&](const Tensor& table) {
      return table.at(broadcast_indices(table, join(drop_last(i), {pair})), {turned});
    };
    const auto neighbour = [&](const Index& offset) {
      return x.at(join(drop_last(i), {feature + offset}), within(feature + offset, x.size(-1)));
    };
    const Index gap = interleaved ? 1 : pairs;
    const Scalar partner =
        select(Scalar::inside(interleaved ? second - 1 : second), neighbour(0 - gap), -neighbour(gap));
    return select(Scalar::inside(turned),
                  cast((x.at(i) * angle(cosines)) + (partner * angle(sines)), x.element()), x.at(i));
  });
}

}  // namespace

Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved) {
  require_floats("the operand of a rotary embedding", x);
  if (x.rank() == 0 || cosines.rank() == 0 || sines.shape() != cosines.shape() ||
      !is_nonnegative(x.size(-1) - (cosines.size(-1) * 2))) {
    reject("cannot rotate {} by the cosines {} and the sines {}", to_string(x.type()),
           to_string(cosines.type()), to_string(sines.type()));
  }
  require_broadcast("a table of angles", cosines, join(drop_last(x.shape()), {cosines.size(-1)}));
  return apply_definition(
      fmt::format("rotary_embedding{{interleaved {}}}", interleaved), {x, cosines, sines},
      [=](const Tensors& operands) {
        return Tensors{rotated(operands[0], operands[1], operands[2], interleaved)};
      },
      [=](const Backward& backward) {
        if (backward.wanted[1] || backward.wanted[2])
          reject("the angles of a rotary embedding have no gradient");
        const Tensor reversed = elementwise(backward.operands[2], [](const Scalar& sine) { return -sine; });
        return Tensors{
            rotary_embedding(backward.result_gradients[0], backward.operands[1], reversed, interleaved)};
      })[0];
}

}  // namespace vitrail
