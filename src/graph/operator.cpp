#include "graph/operator.h"

#include "support/error.h"

namespace vitrail {

Tensors Operator::gradient(const Backward& /*backward*/) const { reject("{} has no gradient", describe()); }

Tensors add_composite(std::shared_ptr<const Operator> op, const Tensors& operands) {
  Composite composite{std::move(op), {}};
  for (const Tensor& operand : operands) composite.operands.push_back(operand.id());
  return add_node(operands.at(0).graph(), std::move(composite));
}

}  // namespace vitrail
