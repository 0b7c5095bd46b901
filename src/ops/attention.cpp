#include "ops/attention.h"

#include <fmt/core.h>

#include "graph/print.h"
#include "ops/attention/problem.h"
#include "ops/movement.h"

namespace vitrail {
namespace {

Tensors with_mask(Tensors operands, const Tensor& mask) {
  if (mask) operands.push_back(mask);
  return operands;
}

/// Attention, or its gradient.
class Attention : public Operator {
 public:
  Attention(AttentionSettings settings, bool is_gradient)
      : settings_(std::move(settings)), is_gradient_(is_gradient) {}

  std::string describe() const override {
    const AttentionSettings& s = settings_;
    return fmt::format("attention{}{{causal {}, window {}, from {}, scale {}, score {}, {}, by {}}}",
                       is_gradient_ ? "_gradient" : "", s.causal, s.window,
                       s.first_query_position ? to_string(*s.first_query_position) : "default",
                       s.scale ? fmt::format("{}", *s.scale) : "default",
                       s.score ? to_string(*s.score) : "plain", name_of(s.product_type), s.depth_block);
  }

  Tensors decompose(const Tensors& operands) const override {
    return is_gradient_ ? attention_parts::backward_pass(operands, settings_)
                        : attention_parts::forward_pass(operands, settings_);
  }

  Tensors gradient(const Backward& backward) const override {
    if (is_gradient_) return Operator::gradient(backward);
    Tensors operands = backward.operands;
    operands.insert(operands.begin() + 3,
                    {backward.results[0], backward.results[1], backward.result_gradients[0]});
    return apply_operator(Attention(settings_, true), operands);
  }

  std::shared_ptr<const Operator> with_product_type(DType type) const override {
    auto copy = std::make_shared<Attention>(*this);
    copy->settings_.product_type = type;
    return copy;
  }

  std::shared_ptr<const Operator> with_analog_blocks(const AnalogBlocks& blocks) const override {
    auto copy = std::make_shared<Attention>(*this);
    copy->settings_.depth_block = blocks.of_attention;
    return copy;
  }

 private:
  AttentionSettings settings_;
  bool is_gradient_;
};

}  // namespace

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionSettings& settings, const Tensor& mask) {
  return apply_operator(Attention(settings, false), with_mask({queries, keys, values}, mask))[0];
}

Attended attention_with_log_sums(const Tensor& queries, const Tensor& keys, const Tensor& values,
                                 const AttentionSettings& settings, const Tensor& mask) {
  const Tensors results =
      apply_operator(Attention(settings, false), with_mask({queries, keys, values}, mask));
  return {results[0], reshape(results[1], {queries.size(0), queries.size(2), queries.size(1)})};
}

AttentionGradients attention_gradients(const Tensor& gradient, const Tensor& queries, const Tensor& keys,
                                       const Tensor& values, const Attended& forward,
                                       const AttentionSettings& settings, const Tensor& mask) {
  const Tensors results =
      apply_operator(Attention(settings, true),
                     with_mask({queries, keys, values, forward.output, forward.log_sums, gradient}, mask));
  return {results[0], results[1], results[2]};
}

}  // namespace vitrail
