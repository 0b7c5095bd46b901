#include "ops/matmul.h"

#include "graph/operator.h"
#include "graph/print.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

Axes matrix_indices(const Axes& batch, const Index& row, const Index& column, bool transposed) {
  return transposed ? join(batch, {column, row}) : join(batch, {row, column});
}

class Matmul : public Operator {
 public:
  explicit Matmul(MatmulSettings settings) : settings_(settings) {}

  std::string describe() const override {
    return fmt::format("matmul{{{}{}, {}, {}{}{}}}", settings_.transpose_left ? 't' : 'n',
                       settings_.transpose_right ? 't' : 'n', name_of(settings_.role),
                       name_of(settings_.product_type), settings_.stationary_left ? ", left stays" : "",
                       settings_.has_parameter ? ", parameter" : "");
  }

  Tensors decompose(const Tensors& operands) const override {
    const bool narrows = settings_.product_type != DType::f32 && is_float(operands[0].element());
    const Tensor left = as_factor(operands[0], settings_.product_type);
    const Tensor right = as_factor(operands[1], settings_.product_type);
    const int left_inner = settings_.transpose_left ? -2 : -1;
    const int right_inner = settings_.transpose_right ? -1 : -2;
    if (left.rank() < 2 || right.rank() < 2 || left.size(left_inner) != right.size(right_inner)) {
      reject("{} cannot multiply {} by {}", describe(), to_string(left.type()), to_string(right.type()));
    }
    const Shape shape = join(broadcast_shapes(drop_last(left.shape(), 2), drop_last(right.shape(), 2)),
                             {left.size(-3 - left_inner), right.size(-3 - right_inner)});
    const auto factors = [&](const Axes& i, const Axes& k) {
      const Axes batch = drop_last(i, 2);
      const Scalar a =
          left.broadcast_at(matrix_indices(batch, i[i.size() - 2], k[0], settings_.transpose_left));
      const Scalar b = right.broadcast_at(matrix_indices(batch, k[0], i.back(), settings_.transpose_right));
      return settings_.stationary_left ? Factors{b, a} : Factors{a, b};
    };
    Tensor result = contract(left.graph(), {.role = settings_.role, .has_parameter = settings_.has_parameter},
                             shape, {left.size(left_inner)}, factors);
    if (operands.size() > 2) {
      if (operands[2].shape() != Shape{shape.back()}) {
        reject("a bias of {} does not fit a product of {}", to_string(operands[2].type()), to_string(shape));
      }
      result = result + operands[2];
    }
    if (!narrows || settings_.role == ProductRole::weight_gradient) return {result};
    return {cast(cast(result, settings_.product_type), DType::f32)};
  }

  Tensors gradient(const Backward& backward) const override {
    const Tensor& left = backward.operands[0];
    const Tensor& right = backward.operands[1];
    const Tensor& g = backward.result_gradients[0];
    const bool flip_left = settings_.transpose_left;
    const bool flip_right = settings_.transpose_right;
    const DType type = settings_.product_type;
    Tensors gradients(backward.operands.size());
    if (gradients.size() > 2 && backward.wanted[2])
      gradients[2] = sum_to_shape(g, backward.operands[2].shape());
    const auto role_for = [&](bool is_left) {
      return is_left == settings_.stationary_left ? ProductRole::weight_gradient
                                                  : ProductRole::input_gradient;
    };
    if (backward.wanted[1]) {
      const ProductRole role = role_for(false);
      gradients[1] = sum_to_shape(flip_right ? matmul(g, left, {true, flip_left, role, type})
                                             : matmul(left, g, {!flip_left, false, role, type, true}),
                                  right.shape());
    }
    if (backward.wanted[0]) {
      const ProductRole role = role_for(true);
      gradients[0] = sum_to_shape(flip_left ? matmul(right, g, {flip_right, true, role, type, true})
                                            : matmul(g, right, {false, !flip_right, role, type}),
                                  left.shape());
    }
    return gradients;
  }

  std::shared_ptr<const Operator> with_product_type(DType type) const override {
    MatmulSettings settings = settings_;
    settings.product_type = type;
    return std::make_shared<const Matmul>(settings);
  }

 private:
  MatmulSettings settings_;
};

}  // namespace

Tensor matmul(const Tensor& left, const Tensor& right, MatmulSettings settings, const Tensor& bias) {
  if (left.rank() == 1) {
    settings.transpose_left = false;
    const Tensor row = matmul(reshape(left, {1, left.size(0)}), right, settings, bias);
    return reshape(row, spliced(row.shape(), row.rank() - std::min(right.rank(), 2), {}));
  }
  if (right.rank() == 1) {
    settings.transpose_right = false;
    const Tensor column = matmul(left, reshape(right, {right.size(0), 1}), settings, bias);
    return reshape(column, drop_last(column.shape()));
  }
  return apply_operator(Matmul(settings), bias ? Tensors{left, right, bias} : Tensors{left, right})[0];
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const Index& inputs = x.size(dimension_of(x, -1));
  const Shape leading = drop_last(x.shape());
  const Tensor rows = matmul(reshape(x, {product(leading), inputs}), weight, {}, bias);
  return reshape(rows, join(leading, {rows.size(-1)}));
}

}  // namespace vitrail
