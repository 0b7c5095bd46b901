#pragma once

#include "graph/graph.h"
#include "ops/contraction.h"
#include "photonic/hardware.h"

namespace vitrail::photonic {

/// A product that runs on the core.
struct Product {
  std::string layer;  ///< Its node's label, without autodiff's " backward".
  ProductKind kind;
  int ordinal = 0;  ///< Among those of its label and kind.

  /// The same in each graph of a model: "h.0.attn: scores". It decides the product's noise.
  std::string name() const;
};

struct Placed {
  /// It has further inputs and outputs after the original's. `Chip` gives and takes those.
  Graph graph;
  std::vector<Product> products;
  std::vector<std::string> layers;  ///< Each that has a product, on the core or not.
  bool measures = false;
};

/// Whether a pattern of `Placement` covers a layer.
bool matches(const std::string& pattern, const std::string& layer);

/// Replaces the products that the hardware's placement chooses with the core's model, in primitives.
/// If `measure`, the graph also works out each of them digitally, for `Chip::finish` to compare.
Placed place_on_core(const Graph& graph, const Hardware& hardware, bool measure = false);

}  // namespace vitrail::photonic
