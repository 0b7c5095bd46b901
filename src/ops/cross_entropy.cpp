#include "ops/cross_entropy.h"

#include <algorithm>

#include "graph/operator.h"
#include "graph/print.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Its results are the loss and its gradients by `x` and by the table. Those that go unused are never
/// computed.
class LinearCrossEntropy : public Operator {
 public:
  explicit LinearCrossEntropy(CrossEntropySettings settings) : settings_(settings) {}

  std::string describe() const override {
    return fmt::format("linear_cross_entropy{{scale {}, chunk {} by {}, {}}}", settings_.scale,
                       settings_.chunk_rows, depth_block_, name_of(settings_.product_type));
  }

  Tensors decompose(const Tensors& operands) const override {
    const Tensor& x = operands[0];
    const Tensor& table = operands[1];
    const Tensor& targets = operands[2];
    if (x.rank() != 2 || table.rank() != 2 || targets.shape() != Shape{x.size(0)} ||
        is_float(targets.element())) {
      reject("linear_cross_entropy cannot take rows {}, a table {} and targets {}", to_string(x.type()),
             to_string(table.type()), to_string(targets.type()));
    }
    Tensors totals;
    Tensors row_gradients;
    Index start = 0;
    for (const Index& size : chunk_sizes(x.size(0), table.size(0))) {
      const Tensors part = chunk(slice(x, 0, start, size), table, slice(targets, 0, start, size));
      totals = totals.empty() ? Tensors{part[0], part[2]} : Tensors{totals[0] + part[0], totals[1] + part[2]};
      row_gradients.push_back(part[1]);
      start += size;
    }
    return {totals[0], concatenate(row_gradients, 0), totals[1]};
  }

  Tensors gradient(const Backward& backward) const override {
    const Tensor& g = backward.result_gradients[0];
    return {backward.results[1] * g, backward.results[2] * g, {}};
  }

  std::shared_ptr<const Operator> with_product_type(DType type) const override {
    auto copy = std::make_shared<LinearCrossEntropy>(*this);
    copy->settings_.product_type = type;
    return copy;
  }

  std::shared_ptr<const Operator> with_analog_blocks(const AnalogBlocks& blocks) const override {
    auto copy = std::make_shared<LinearCrossEntropy>(*this);
    copy->depth_block_ = blocks.of_weights;
    return copy;
  }

 private:
  /// Each chunk costs four passes over the table and its gradient, so chunks are large and few.
  Shape chunk_sizes(const Index& rows, const Index& classes) const {
    constexpr int64_t fewest_rows = 1024;
    constexpr int64_t fewest_logits = int64_t{1} << 24U;
    constexpr int64_t most_chunks = 16;
    if (!rows.is_constant() || !classes.is_constant() || rows == 0) return {rows};
    const int64_t total = rows.constant_part();
    const int64_t wanted =
        std::max({fewest_rows, fewest_logits / std::max<int64_t>(classes.constant_part(), 1),
                  ceil_div(total, most_chunks)});
    // Analog products keep their operands' codes beside the logits, which doubles a chunk's memory.
    const int64_t affordable = depth_block_ > 0 ? wanted / 2 : wanted;
    const int64_t chunks = ceil_div(total, settings_.chunk_rows > 0 ? settings_.chunk_rows : affordable);
    const int64_t size = round_up(ceil_div(total, chunks), std::max<int64_t>(depth_block_, 1));
    Shape sizes;
    for (int64_t start = 0; start < total; start += size) sizes.emplace_back(std::min(size, total - start));
    return sizes;
  }

  Tensors chunk(const Tensor& x, const Tensor& table, const Tensor& targets) const {
    Graph& graph = x.graph();
    const DType type = settings_.product_type;
    const Shape rows{x.size(0)};
    const Shape classes{table.size(0)};
    // The cast is exact. It has the lookup below read the logits as they are stored.
    const Tensor logits = cast(matmul(x, table, {false, true, ProductRole::forward, type}), type);
    const Tensor peaks =
        max_over(graph, rows, classes, [&](const Axes& i, const Axes& c) { return logits(i[0], c[0]); });
    const auto power = [&](const Index& row, const Index& column) {
      return exp(logits(row, column) - peaks(row));
    };
    const Tensor totals =
        sum_over(graph, rows, classes, [&](const Axes& i, const Axes& c) { return power(i[0], c[0]); });
    const auto weight = [&](const Index& row) { return select(less(targets(row), 0), 0, settings_.scale); };
    const Tensor losses = compute(graph, rows, [&](const Axes& i) {
      const Scalar picked = Scalar::load({logits.id(), {i[0], 0}, {}, {1}}, type, {targets(i[0])});
      return (peaks(i[0]) - picked + log(totals(i[0]))) * weight(i[0]);
    });
    const Tensor loss = sum_over(graph, {}, rows, [&](const Axes&, const Axes& i) { return losses(i[0]); });
    const Tensor slopes = compute(graph, logits.shape(), [&](const Axes& i) {
      const Scalar hit = select(equal(Scalar::index(i[1]), targets(i[0])), weight(i[0]), 0);
      return (power(i[0], i[1]) * (weight(i[0]) / totals(i[0]))) - hit;
    });
    return {loss, matmul(slopes, table, {false, false, ProductRole::input_gradient, type}),
            matmul(slopes, x, {true, false, ProductRole::weight_gradient, type})};
  }

  CrossEntropySettings settings_;
  int64_t depth_block_ = 0;  ///< As `AnalogBlocks::of_weights`.
};

}  // namespace

Tensor linear_cross_entropy(const Tensor& x, const Tensor& table, const Tensor& targets,
                            CrossEntropySettings settings) {
  return apply_operator(LinearCrossEntropy(settings), {x, table, targets})[0];
}

}  // namespace vitrail
