#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace vitrail {

/// What a kernel does and how it is tiled, for people. Nothing that runs depends on it.
struct KernelSummary {
  struct Axis {
    std::string name;
    Index extent;
    int64_t task_tile = 0;  ///< 0 if it is not cut, here and for the loop.
    int64_t loop_tile = 0;
  };

  /// One of the fused primitives.
  struct Member {
    std::string kind;
    std::string axes;  ///< Their names, with a + before each that is reduced.
    Shape extents;
    /// A multiply-add counts 2, and any other operation 1. Points that a mask leaves out lower it.
    double operations_per_point = 0;
    // The rest is of products only.
    int register_rows = 0;
    int register_columns = 0;
    DType operand_type = DType::f32;
    int products_per_lane = 0;
  };

  enum class Place : std::uint8_t { registers, scratch, memory };

  struct Tensor {
    Place place = Place::memory;
    TensorType buffer;  ///< In scratch, one tile.
    int producer = -1;  ///< A member, or -1 for a tensor from outside.
    std::vector<int> readers;
  };

  std::vector<Axis> axes;
  std::vector<Member> members;  ///< In topological order.
  std::vector<Tensor> tensors;  ///< Those in memory are the kernel's arguments, in order.
};

/// Two lines: the axes with their tiles, and the members.
std::string to_string(const KernelSummary& summary);

/// The operations of one launch at these dynamic sizes. Work that is repeated for a halo counts once.
double operation_count(const KernelSummary& summary, std::span<const int64_t> sizes);

/// The bytes that one launch must move to or from memory, were each to move only once.
double memory_traffic(const KernelSummary& summary, std::span<const int64_t> sizes);

}  // namespace vitrail
