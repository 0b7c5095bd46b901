#pragma once

#include "graph/operator.h"

namespace vitrail {

/// Which product of a training step this is.
enum class ProductRole : std::uint8_t { forward, input_gradient, weight_gradient };
std::string_view name_of(ProductRole role);

/// One of the six products of attention and its gradient.
enum class AttentionPart : std::uint8_t {
  none,
  scores,
  values,
  probability_gradient,
  value_gradient,
  key_gradient,
  query_gradient,
  unnamed,  ///< A batched product of two computed tensors, in attention that was written out.
};

/// With its node's label, it identifies a product.
struct ProductKind {
  ProductRole role = ProductRole::forward;
  AttentionPart attention = AttentionPart::none;
  bool has_parameter = false;  ///< It is known to be a product with a parameter, or the gradient of one.
  bool is_preview = false;     ///< The next product of its kind is the same one, computed again.

  auto operator<=>(const ProductKind&) const = default;
};
std::string_view name_of(const ProductKind& kind);

/// The two elements that one term multiplies.
struct Factors {
  Scalar input;   ///< Streams past the other: an activation, or in the backward pass a gradient.
  Scalar weight;  ///< Stays in place.
  /// Where this is false, the term is zero or nothing reads the sum. It does not change within a block.
  Scalar live = 1;
};

/// The sum under every matrix product, convolution and attention. Passes that move products to other hardware
/// look for this operator alone.
class Contraction : public Operator {
 public:
  /// The factors read operands by position. The first `rank` axes are the result's.
  Contraction(ProductKind kind, Shape extents, int rank, Factors factors)
      : kind_(kind), extents_(std::move(extents)), rank_(rank), factors_(std::move(factors)) {}

  std::string describe() const override;
  Tensors decompose(const Tensors& operands) const override;

  const ProductKind& kind() const { return kind_; }
  const Shape& extents() const { return extents_; }
  int rank() const { return rank_; }
  Factors factors_of(std::span<const ValueId> operands) const;
  /// Adds the digital sum of these.
  Tensor sum(Graph& graph, const Factors& factors) const;

 private:
  ProductKind kind_;
  Shape extents_;
  int rank_;
  Factors factors_;
};

/// As `sum_over`, for terms that are products.
Tensor contract(Graph& graph, const ProductKind& kind, const Shape& shape, const Shape& reduced,
                const std::function<Factors(const Axes&, const Axes&)>& factors);

}  // namespace vitrail
