#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// What a gradient rule is given: one application of its operator, and the gradients of the results.
struct Backward {
  Tensors operands;
  Tensors results;
  Tensors result_gradients;  ///< Absent where the gradient is zero; at least one is present.
  std::vector<bool> wanted;  ///< For each operand.
};

/// An analog product scales and digitises this many terms together, so a decomposition may cut its sum only
/// at multiples. 0 stands for a digital product.
struct AnalogBlocks {
  int64_t of_weights = 0;
  int64_t of_attention = 0;
};

/// An operator of the library. It is immutable, and holds its attributes as typed members.
class Operator {
 public:
  virtual ~Operator() = default;

  /// The name and every attribute. Operators that describe themselves alike are interchangeable.
  virtual std::string describe() const = 0;

  /// Defines the results with primitives and other operators. Rejects operands that do not fit.
  virtual Tensors decompose(const Tensors& operands) const = 0;

  /// The gradient of each operand, or an absent tensor for zero. By default it rejects the request.
  virtual Tensors gradient(const Backward& backward) const;

  /// The same operator with its matrix products done on operands of `type`; null if it has none.
  virtual std::shared_ptr<const Operator> with_product_type(DType /*type*/) const { return nullptr; }

  /// The same operator, decomposed for products that are analog; null if that changes nothing.
  virtual std::shared_ptr<const Operator> with_analog_blocks(const AnalogBlocks& /*blocks*/) const {
    return nullptr;
  }
};

Tensors add_composite(std::shared_ptr<const Operator> op, const Tensors& operands);

template <class Concrete>
Tensors apply_operator(Concrete op, const Tensors& operands) {
  return add_composite(std::make_shared<const Concrete>(std::move(op)), operands);
}

}  // namespace vitrail
