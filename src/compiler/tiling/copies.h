#pragma once

#include <unordered_map>

#include "graph/graph.h"
#include "machine/machine.h"

namespace vitrail {

/// Adds copies of tensors in other forms, each once. Each function takes a load with no lookups, and returns
/// one of the copy that gives the same elements.
class Copier {
 public:
  explicit Copier(Graph& graph) : graph_(graph), sizes_(graph.typical_sizes()) {}

  /// With dimension `dim` moved to the end, and the elements as `type`.
  Scalar with_dimension_last(const Scalar& load, int dim, DType type);
  /// With zeros wherever the load reads outside its tensor over `extents`, so that it needs no conditions.
  /// Empty if it has other conditions than those.
  std::optional<Scalar> padded(const Scalar& load, const Shape& extents, DType type);
  /// The same, with dimension `dim` last and filled up to the whole groups that `dot` reads.
  std::optional<Scalar> padded_in_groups(const Scalar& load, const Shape& extents, int dim,
                                         const DotInstruction& dot);

  /// Marks a node that copies along another axis than it writes, if it is worth transposing in registers.
  bool mark_transposing(Compute& copy) const;

 private:
  struct Padded {
    Compute copy;
    std::vector<Index> indices;  ///< With which to read it.
  };
  std::optional<Padded> padded_copy(const Scalar& load, const Shape& extents, DType type) const;
  ValueId add(Compute copy);

  Graph& graph_;
  std::vector<int64_t> sizes_;
  std::unordered_map<Digest, ValueId> known_;
};

}  // namespace vitrail
