#pragma once

#include "graph/tensor.h"
#include "testing/agreement.h"

namespace vitrail::testing {

using Sizes = std::vector<int64_t>;
using Build = std::function<Tensor(const Tensors&)>;

/// A tensor that a test writes out. No shape means a list.
struct Literal {
  std::vector<double> values;
  std::optional<Sizes> shape;
  DType type = DType::f32;
};

/// The values 0, 1, 2 and so on.
Literal counting(const Sizes& shape);

/// Compiles and runs `build`, and expects the values, and the shape if one is given.
void expect_values(const std::vector<Literal>& operands, const Build& build, const Literal& expected);

/// Expects building or running to fail as the user's error, with `message` in its text.
void expect_refusal(const std::vector<Literal>& operands, const Build& build, const std::string& message);

/// Expects each element of the interpreted result to be `reference(operands, its indices)`, on random
/// operands.
void expect_reference(const std::vector<Sizes>& shapes, const Build& build,
                      const std::function<double(const std::vector<HostTensor>&, const Sizes&)>& reference);

/// The element at `indices`, or zero outside the tensor.
double element_at(const HostTensor& tensor, const Sizes& indices);

/// Calls `visit` with the indices of each element of a shape, in order.
void for_each_index(const Sizes& shape, const std::function<void(const Sizes&)>& visit);

/// On random operands: compiled code agrees with the interpreter, in f32, f64 and f16; gradients agree with
/// finite differences, if `differentiable`; and making the sizes that are given as negative dynamic changes
/// nothing. If the first size is dynamic, 0 works too.
void expect_sound(const std::vector<Sizes>& shapes, const Build& build, bool differentiable = true);

}  // namespace vitrail::testing
