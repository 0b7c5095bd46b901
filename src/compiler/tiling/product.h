#pragma once

#include "graph/graph.h"
#include "machine/machine.h"

namespace vitrail {

/// The block of a product's result that stays in registers: the innermost tile.
struct RegisterTile {
  int rows = 1;
  int vectors = 1;
};

/// Fewer rows or columns than this do not repay packing.
inline constexpr int64_t shortest_product_side = 4;

/// Chooses it from the register count, the latency and the load ports, for a result of this size.
RegisterTile choose_register_tile(const Machine& machine, int64_t rows, int64_t columns);

/// The instruction that does the most products at once on operands of these types, which it may widen.
DotInstruction choose_dot(const Machine& machine, DType left, DType right, DType sum);

/// A sum of products, seen as matrix products. Its other axes are loops around them.
struct ProductForm {
  Mask row_axes = 0;  ///< There may be none.
  int column_axis = -1;
  Mask depth_axes = 0;
  Scalar left;   ///< Does not vary along the columns.
  Scalar right;  ///< Does not vary along the rows.

  // These are known once the operands are staged.
  std::vector<int> depth_order;  ///< Outermost first.
  DotInstruction dot;            ///< With no intrinsic, it stands for an ordinary multiply and add.
  RegisterTile tile;

  int inner_row_axis() const { return static_cast<int>(std::bit_width(row_axes)) - 1; }
};

bool is_sum_of_products(const Compute& compute);

/// Empty unless the node has that form, with its last parallel axis as the columns.
std::optional<ProductForm> match_product(const Compute& compute);

/// The whole form of a product whose operands have been staged; empty for any other node.
std::optional<ProductForm> staged_product(const Graph& graph, const Compute& compute, const Machine& machine);

}  // namespace vitrail
