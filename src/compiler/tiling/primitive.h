#pragma once

#include "compiler/tiling/product.h"
#include "compiler/tiling/reach.h"

namespace vitrail {

/// One access of a node, as tile propagation sees it.
struct Read {
  /// A dimension that a parallel axis reads with a stride, an offset or a few taps.
  struct Sliding {
    int dim = -1;
    int axis = -1;
    Mask taps = 0;
    Reach reach;
    int64_t size = 1;  ///< Of the dimension, typically.
  };

  Access access;
  /// For each dimension, the axis that runs over exactly that dimension, or -1.
  std::vector<int> axis_of_dim;
  std::vector<Sliding> sliding;
  Mask axes = 0;
  Mask shuffled = 0;   ///< The axes along which a vector's elements are near one another, but not neighbours.
  int unit_axis = -1;  ///< The axis along which it reads neighbouring elements.
  bool affine = true;  ///< No quotient, minimum or maximum appears in its indices.
  bool pointwise = true;  ///< Every dimension has its axis, and every element is valid.
};

/// What tiling, fusion and kernel building need to know of one node. Nothing here names an operator.
struct Primitive {
  enum class Kind : std::uint8_t { input, sweep, pack, product, scatter, scan, sort, external };
  Kind kind = Kind::input;
  /// A scatter has its result's axes and then one for the updates; its terms are the base, the row and the
  /// update. A scan's term is its operand. A sort has one more axis than its result, along the keys. An
  /// external has its result's axes, and no terms.
  Compute compute;
  std::vector<int64_t> sizes;  ///< The typical extent of each axis.
  bool is_constant = false;    ///< It runs once, ahead of all runs.
  bool folds_window = false;   ///< A sweep that reduces a window in registers, for each vector of results.
  Mask untiled = 0;            ///< Axes that no loop may cut.
  std::vector<Read> reads;
  std::vector<ValueId> operands;
  std::optional<ProductForm> product;
  int lane_axis = -1;        ///< The axis along which it is best read in vectors.
  double vector_cycles = 0;  ///< To evaluate one vector of points, for all but products.
  /// A reduction's term is the identity unless each of these is at least 0.
  std::vector<Index> support;
  double density = 1;  ///< The share of the points that are inside the support.
  Digest form;         ///< Equal for nodes that differ only in which values they read.

  std::optional<Op> combine;  ///< Of a scatter or a scan.
  std::optional<External> external;

  /// Its points depend on one another, so it shares a kernel with nothing.
  bool is_ordered() const { return kind >= Kind::scatter; }
  bool reduces() const { return compute.combiner.has_value(); }
  /// Whether a pack must read along one of its axes and write along the other.
  bool transposes() const { return kind == Kind::pack && lane_axis != compute.rank - 1; }
};

/// A graph of primitives with staged products, and a description of each node.
struct PrimitiveGraph {
  PrimitiveGraph(Graph staged, const Machine& machine);

  Graph graph;
  std::vector<Primitive> primitives;    ///< By node.
  std::vector<std::vector<int>> users;  ///< By value.
  std::vector<bool> is_output;          ///< By value.
  std::vector<double> bytes;            ///< By value, at the typical sizes.
  std::vector<bool> outgrows_inputs;    ///< By value: it has a higher power of a dynamic size than any input.
  double constant_bytes = 0;            ///< Of all the constants that a run reads.

  const Primitive& producer(ValueId value) const { return primitives[graph.producer_index(value)]; }
};

}  // namespace vitrail
