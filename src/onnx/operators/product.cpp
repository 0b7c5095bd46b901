#include "onnx/operators/product.h"

#include <map>
#include <ranges>

#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "ops/determinant.h"
#include "ops/einsum.h"
#include "ops/indexing.h"
#include "ops/matmul.h"

namespace vitrail::onnx {
namespace {

/// Conforms the depth of `left` to that of `right`.
Tensor with_depth(const Call& call, const Tensor& left, int left_dim, const Tensor& right, int right_dim) {
  if (left.rank() == 0 || right.rank() == 0 || !call.assume.equal(left.size(left_dim), right.size(right_dim)))
    reject("cannot multiply {} by {}", to_string(left.type()), to_string(right.type()));
  return conform(call, left, left_dim, right.size(right_dim));
}

Tensor matrix_product(const Call& call) {
  return cast(multiply(call, call.input(0), call.input(1)), common_element({call.input(0), call.input(1)}));
}

Tensor general_product(const Call& call) {
  const Tensor right = call.input(1, 2);
  const MatmulSettings settings{call.flag("transA") && call.input(0).rank() > 1, call.flag("transB")};
  const Tensor left = with_depth(call, call.input(0), settings.transpose_left ? -2 : -1, right,
                                 settings.transpose_right ? 1 : 0);
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  const Tensor addend = beta != 0 ? call.optional_input(2) : Tensor();
  const DType type = common_element({left, right, addend});
  if (addend && alpha == 1 && beta == 1 &&
      addend.shape() == Shape{right.size(settings.transpose_right ? 0 : 1)})
    return cast(matmul(left, right, settings, addend), type);
  Tensors terms{matmul(left, right, settings)};
  if (addend) terms.push_back(broadcastable(call, addend, terms[0].shape()));
  return map(call, terms, type,
             [&](const Scalars& x) { return addend ? (x[0] * alpha) + (x[1] * beta) : x[0] * alpha; });
}

/// Gives one form to the sizes that share a label. The library rejects an equation that does not fit.
Tensors conformed_by_label(const Call& call, std::string equation) {
  std::erase(equation, ' ');
  Tensors operands = call.inputs();
  std::map<int, Index> sizes;  // By letter, or by a negative position from the end of the ellipsis.
  auto operand = operands.begin();
  for (const auto term : std::views::split(std::string_view(equation).substr(0, equation.find("->")), ',')) {
    if (operand == operands.end()) break;
    std::vector<int> labels(term.begin(), term.end());
    const auto dots = std::ranges::find(labels, '.') - labels.begin();
    const bool has_ellipsis = std::erase(labels, '.') > 0;
    for (int label = -1; has_ellipsis && labels.size() < operand->rank(); --label)
      labels.insert(labels.begin() + dots, label);
    Shape shape = operand->shape();
    for (std::size_t dim = 0; dim < std::min(labels.size(), shape.size()); ++dim) {
      if (shape[dim] == 1) continue;
      const Index& first = sizes.try_emplace(labels[dim], shape[dim]).first->second;
      if (call.assume.equal(first, shape[dim])) {
        shape[dim] = first;
      } else if (call.assume.equal(shape[dim], 1)) {
        shape[dim] = 1;
      }
    }
    *operand = conform(call, *operand, shape);
    ++operand;
  }
  return operands;
}

Tensor contraction(const Call& call) {
  common_element(call.inputs());
  const std::string equation = call.text("equation");
  return einsum(equation, conformed_by_label(call, equation));
}

/// Each row of the input times the matrices that its indices choose.
Tensor grouped_product(const Call& call) {
  const Tensor weights = call.input(1, 3);
  const bool transposed = call.flag("transB");
  const Tensor x = with_depth(call, call.input(0, 2), 1, weights, transposed ? 2 : 1);
  const Index& columns = weights.size(transposed ? 1 : 2);
  const Tensor bias = conform(call, call.optional_input(3), {weights.size(0), columns});
  const Tensor groups =
      checked_indices(conform(call, call.input(2, 2), 0, x.size(0)), weights.size(0), IndexRange::from_zero);
  const Tensor chosen = gather(weights, groups, 0, IndexRange::unchecked);
  const Tensor sums = contract(
      call.graph, {}, join(groups.shape(), {columns}), {x.size(1)}, [&](const Axes& i, const Axes& k) {
        return Factors{x(i[0], k[0]),
                       transposed ? chosen(i[0], i[1], i[2], k[0]) : chosen(i[0], i[1], k[0], i[2])};
      });
  return cast(bias ? sums + gather(bias, groups, 0, IndexRange::unchecked) : sums,
              common_element({x, weights, bias}));
}

}  // namespace

Tensor multiply(const Call& call, const Tensor& left, const Tensor& right) {
  Tensors operands{with_depth(call, left, -1, right, right.rank() == 1 ? 0 : -2), right};
  if (left.rank() > 2 && right.rank() > 2) broadcast(call, operands, 2);
  return matmul(operands[0], operands[1]);
}

OperatorRows product_rows() {
  return {
      {"MatMul", 1, matrix_product},
      {"Gemm", 7, general_product},
      {"Einsum", 12, contraction},
      {"Det", 11, [](const Call& call) { return determinant(fixed_from(call, floats(call.input(0)), -2)); }},
      {"GroupedMatMul", 29, grouped_product},
  };
}

}  // namespace vitrail::onnx
