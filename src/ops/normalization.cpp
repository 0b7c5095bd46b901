#include "ops/normalization.h"

#include "graph/operator.h"
#include "graph/print.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"
#include "support/error.h"

namespace vitrail {
namespace {

using Element = std::function<Scalar(const Axes&)>;

Tensor row_sums(const Tensor& like, const Element& element) {
  return sum_over(like.graph(), drop_last(like.shape()), {like.size(-1)},
                  [&](const Axes& row, const Axes& column) { return element(join(row, column)); });
}

Tensor column_sums(const Tensor& like, const Element& element) {
  return sum_over(like.graph(), {like.size(-1)}, drop_last(like.shape()),
                  [&](const Axes& column, const Axes& row) { return element(join(row, column)); });
}

class Softmax : public Operator {
 public:
  std::string describe() const override { return "softmax"; }

  Tensors decompose(const Tensors& operands) const override {
    const Tensor& x = operands[0];
    const Tensor powers =
        elementwise(x - reduce(x, Reduction::max, {-1}), [](const Scalar& e) { return exp(e); });
    return {powers *
            elementwise(reduce(powers, Reduction::sum, {-1}), [](const Scalar& total) { return 1 / total; })};
  }

  Tensors gradient(const Backward& backward) const override {
    const Tensor& y = backward.results[0];
    const Tensor& g = backward.result_gradients[0];
    return {y * (g - reduce(y * g, Reduction::sum, {-1}))};
  }
};

/// Its results are the normalised tensor, and each row's mean and reciprocal deviation for the gradient rule.
class LayerNorm : public Operator {
 public:
  explicit LayerNorm(double epsilon) : epsilon_(epsilon) {}

  std::string describe() const override { return fmt::format("layer_norm{{epsilon {}}}", epsilon_); }

  Tensors decompose(const Tensors& operands) const override {
    const Tensor& x = operands[0];
    const Tensor& gain = operands[1];
    const Tensor& bias = operands[2];
    if (x.rank() == 0 || gain.shape() != Shape{x.size(-1)} || bias.shape() != gain.shape()) {
      reject("layer_norm of {} cannot take a gain of {} and a bias of {}", to_string(x.type()),
             to_string(gain.type()), to_string(bias.type()));
    }
    Graph& graph = x.graph();
    const Scalar width = real(x.size(-1));
    const Tensor total = row_sums(x, [&](const Axes& i) { return cast(x.at(i), DType::f32); });
    const Tensor mean = compute(graph, total.shape(), [&](const Axes& row) { return total.at(row) / width; });
    const auto centred = [&](const Axes& i) { return x.at(i) - mean.at(drop_last(i)); };
    const Tensor squares = row_sums(x, [&](const Axes& i) { return centred(i) * centred(i); });
    const Tensor scale = compute(graph, total.shape(), [&](const Axes& row) {
      return 1 / sqrt((squares.at(row) / width) + epsilon_);
    });
    const Tensor y = compute(graph, x.shape(), [&](const Axes& i) {
      return (centred(i) * scale.at(drop_last(i)) * gain(i.back())) + bias(i.back());
    });
    return {y, mean, scale};
  }

  Tensors gradient(const Backward& backward) const override {
    const Tensor& x = backward.operands[0];
    const Tensor& gain = backward.operands[1];
    const Tensor& mean = backward.results[1];
    const Tensor& scale = backward.results[2];
    const Tensor& g = backward.result_gradients[0];
    const Element normal = [&](const Axes& i) {
      return (x.at(i) - mean.at(drop_last(i))) * scale.at(drop_last(i));
    };
    const Element scaled = [&](const Axes& i) { return g.at(i) * gain(i.back()); };
    const Tensor shift = row_sums(x, scaled);
    const Tensor slope = row_sums(x, [&](const Axes& i) { return scaled(i) * normal(i); });
    const Scalar share = 1 / real(x.size(-1));
    const Tensor dx = compute(x.graph(), x.shape(), [&](const Axes& i) {
      const Axes row = drop_last(i);
      return (scaled(i) - (shift.at(row) * share) - (normal(i) * (slope.at(row) * share))) * scale.at(row);
    });
    return {dx, column_sums(x, [&](const Axes& i) { return g.at(i) * normal(i); }),
            sum_to_shape(g, gain.shape())};
  }

 private:
  double epsilon_;
};

}  // namespace

Tensor softmax(const Tensor& x, int /*dim*/) { return apply_operator(Softmax(), {x})[0]; }

Tensor layer_norm(const Tensor& x, const Tensor& gain, const Tensor& bias, double epsilon) {
  return apply_operator(LayerNorm(epsilon), {x, gain, bias})[0];
}

}  // namespace vitrail
