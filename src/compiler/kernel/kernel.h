#pragma once

#include <variant>

#include "compiler/tiling/product.h"

/// The kernel IR. A statement works on whole tiles; lanes and registers belong to the back end.
/// Its accesses name buffers where the graph's name values.
namespace vitrail::kernel {

struct Buffer {
  DType type = DType::f32;
  Shape shape;
  Shape strides;  ///< In elements. For a packed buffer they hold at whole groups and panels only.
  /// Bytes into the worker's scratch. A buffer without it is the next of the kernel's arguments.
  std::optional<Index> scratch_offset;
};

/// The length of a tile along one axis.
struct Extent {
  Index size;
  std::vector<int64_t> cases;  ///< Every value that it can take; empty if those are not known.

  static Extent of(const Index& size);
  bool always_multiple_of(int64_t unit) const;
  friend Extent operator*(const Extent& a, const Extent& b);
};

/// Writes a tuple of values, or folds it into what the targets hold.
struct Store {
  std::vector<Scalar> targets;  ///< Loads, which stand for the places that they read.
  std::vector<Scalar> values;
  std::optional<Combiner> combiner;
};

/// Does its stores at each point of a tile. At one point, all values are read before any is stored. Points
/// come in row-major order, except along the lanes.
struct Sweep {
  std::vector<Extent> extents;
  int lane_axis = -1;  ///< The axis that vectors should run along.
  std::vector<Store> stores;

  /// Those of all the stores, in order.
  std::vector<Scalar> values() const;
};

/// Evaluates `source` over a tile of two axes into packed storage, and fills the last group and vector with
/// zeros.
struct Pack {
  static constexpr int depth_axis = 0;
  static constexpr int width_axis = 1;  ///< The product's rows or columns.
  Extent depth;
  Extent width;
  Scalar source;
  int read_axis = width_axis;  ///< The axis along which `source` is best read.
  Access target;
  Packing packing;
};

/// Reduces a few taps at each point of a tile. Its axes are those of `points`, and then the taps. The stores
/// of `points` read the totals as their arguments.
struct Fold {
  Sweep points;
  std::vector<int64_t> taps;
  std::vector<Scalar> terms;
  Combiner combiner;
  std::vector<Index> support;  ///< A tap adds nothing unless each of these is at least 0.
  std::vector<Index> room;  ///< For each axis of `points`, an index that falls along it and stays at least 0.
};

/// The tile of a product's right operand that is used next. Fetching it is spread over the uses of this one.
struct Lookahead {
  Index distance;            ///< In elements.
  Index turn;                ///< Which of the statements that use this tile it is,
  Index turns;               ///< and how many there are.
  int64_t typical_rows = 1;  ///< Of all of them.
};

/// A matrix product of tiles. Its axes are the columns, the rows and the depths. `right` is packed in panels.
/// A row of `left` may be invalid, and so zero, for a whole run along the last depth.
struct Product {
  static constexpr int column_axis = 0;

  std::vector<Extent> extents;
  int first_depth_axis = 1;
  Access left;
  Access right;
  /// They read the sum as argument 0. A target and a value may name the columns and the rows.
  std::vector<Store> stores;
  Index accumulates;  ///< Where this is not 0, the sum includes what the first target holds.
  DotInstruction dot;
  RegisterTile tile;
  /// Tiles in main memory, by row and column, that are used next. The arithmetic can hide the wait for them.
  std::vector<Access> upcoming;
  std::optional<Lookahead> lookahead;
};

/// Writes the positions of the `count` smallest of `length` neighbouring keys to neighbouring places.
struct Order {
  Access keys;
  Access positions;
  Index length;
  Index count;
};

/// Gives whole buffers to an `ExternalHandler`: the one that holds its address, the operands, and the result.
struct Call {
  std::vector<int> buffers;
};

struct Statement;
using Block = std::vector<Statement>;

struct Loop {
  int counter = 0;
  Index trips;
  Block body;
};

struct Guard {
  std::vector<Index> conditions;  ///< The body runs if each is at least 0.
  Block body;
};

struct Statement {
  std::variant<Loop, Guard, Sweep, Fold, Pack, Product, Order, Call> kind;
};

/// The code of one task. Tasks are numbered through `grid` in row-major order; their coordinates are the
/// first counters.
struct Kernel {
  Shape grid;
  std::vector<Buffer> buffers;
  Index scratch_bytes;
  Block body;

  Index offset_of(const Access& access) const { return dot(access.indices, buffers[access.value].strides); }
};

/// Shows everything that decides the kernel's code.
std::string to_string(const Kernel& kernel);

}  // namespace vitrail::kernel
