#pragma once

#include <unordered_map>

#include "compiler/options.h"
#include "compiler/tiling/tile_graph.h"

namespace vitrail {

/// Tiles groups, each distinct form once.
class Tiler {
 public:
  explicit Tiler(const CompileOptions& options) : options_(options) {}

  /// Empty if the sorted `nodes` cannot be one kernel.
  const std::optional<Tiling>& tile(const PrimitiveGraph& source, std::span<const int> nodes);

 private:
  const CompileOptions& options_;
  std::unordered_map<Digest, std::optional<Tiling>> known_;
};

using Group = std::vector<int>;  ///< Sorted nodes.

/// Partitions the nodes into kernels, in an order in which they can run. Groups merge along an edge, largest
/// tensors first, whenever the tiles of the merged group have a lower modelled time than those of its parts.
std::vector<Group> fuse(const PrimitiveGraph& source, Tiler& tiler);

/// One kernel for each node.
std::vector<Group> unfused(const PrimitiveGraph& source);

}  // namespace vitrail
