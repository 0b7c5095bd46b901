#pragma once

#include "graph/graph.h"
#include "machine/machine.h"

namespace vitrail {

/// The block of a product's result that stays in registers: the innermost tile.
struct RegisterTile {
  int rows = 1;
  int vectors = 1;
};

/// Chooses it from the register count, the latency and the load ports, for a result of this size.
RegisterTile choose_register_tile(const Machine& machine, int64_t rows, int64_t columns);

/// The instruction that does the most products at once on operands of these types, which it may widen.
DotInstruction choose_dot(const Machine& machine, DType left, DType right, DType sum);

/// A sum of products, seen as matrix products. Its other axes are loops around them.
struct ProductForm {
  int row_axis = -1;
  int column_axis = -1;
  int depth_axis = -1;
  Scalar
      left;  ///< Does not vary along the columns. It has the type that the instruction takes, as has `right`.
  Scalar right;        ///< Does not vary along the rows.
  DotInstruction dot;  ///< With no intrinsic, it stands for an ordinary multiply and add.
  RegisterTile tile;
};

/// Empty unless the node has that form, with enough rows and columns to repay packing.
std::optional<ProductForm> match_product(const Compute& compute, std::span<const int64_t> sizes,
                                         const Machine& machine);

/// Gives each product operands that its inner loop can stream, by adding packing nodes. Fusion then decides
/// whether a pack joins its product, joins its producer, or runs alone.
Graph stage_products(const Graph& graph, const Machine& machine);

/// How far apart in dense storage the elements are that `access` reads along an axis; empty if that varies.
std::optional<Index> dense_stride(const Graph& graph, const Access& access, int axis);

}  // namespace vitrail
