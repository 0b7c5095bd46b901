#pragma once

#include <map>

#include "compiler/simplify/constants.h"
#include "ops/contraction.h"

namespace vitrail::photonic {

/// The factors without the axes along which one only repeats itself, and the other does not.
Factors without_broadcasts(const Graph& graph, const Factors& factors);

/// What a product turns out to be.
struct Recognized {
  ProductKind kind;    ///< Only its role and its part of attention are set.
  bool swaps = false;  ///< The factor that was given as the input is the one to stay in place.
  bool weight_is_constant = false;
};

/// Imported models say neither which operand is a weight, nor which products are attention. A batched product
/// without a parameter is taken for attention. Its second product, which must keep later tokens out of its
/// scales, is the one whose operand comes from the first, or from a softmax.
class Recognizer {
 public:
  /// The graph's only operator is `Contraction`.
  explicit Recognizer(const Graph& graph);

  const Recognized& operator[](const Node& product) const { return products_.at(product.results[0]); }

 private:
  /// What a value's elements follow from, as far back as the last product.
  struct Origins {
    bool exponential = false;
    bool softmax = false;  ///< A sum of exponentials.
    bool scores = false;
  };

  Origins origins_of(const Scalar& element) const;
  Recognized recognize(const Contraction& contraction, const Factors& given);
  bool weighs_values(const Scalar& factor) const;

  const Graph& graph_;
  Constants constants_;
  std::vector<Origins> origins_;  ///< By value.
  std::map<ValueId, Recognized> products_;
};

}  // namespace vitrail::photonic
