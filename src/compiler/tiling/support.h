#pragma once

#include "graph/graph.h"

namespace vitrail {

/// For each node that reduces, index conditions outside which its term is the combiner's identity.
/// They come from masks in the term, and from masks that zeroed its factors. Zero times anything counts as
/// zero.
std::vector<std::vector<Index>> reduction_supports(const Graph& graph);

/// Estimates the share of an iteration space in which every condition is at least 0.
double density_of(std::span<const Index> conditions, std::span<const int64_t> extents,
                  std::span<const int64_t> symbols);

}  // namespace vitrail
