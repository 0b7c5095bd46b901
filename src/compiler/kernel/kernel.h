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

/// A matrix product of tiles. `right` is packed in panels, and `left` is contiguous along the depth.
struct Product {
  static constexpr int row_axis = 0;
  static constexpr int column_axis = 1;
  static constexpr int depth_axis = 2;
  Extent rows;
  Extent columns;
  Extent depth;
  Access left;
  Access right;
  Access result;
  Index accumulates;  ///< Where this is not 0, the product is added to the result instead of replacing it.
  DotInstruction dot;
  RegisterTile tile;
  /// Tiles in main memory, by row and column, that are used next. The arithmetic can hide the wait for them.
  std::vector<Access> upcoming;
};

/// Writes the positions of the `count` smallest of `length` neighbouring keys to neighbouring places.
struct Order {
  Access keys;
  Access positions;
  Index length;
  Index count;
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
  std::variant<Loop, Guard, Sweep, Pack, Product, Order> kind;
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
