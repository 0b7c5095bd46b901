#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Where an access reads in dense storage, in elements.
Index dense_offset(const Graph& graph, const Access& access);

/// How far apart in dense storage the elements are that `access` reads along an axis; empty if that varies.
std::optional<Index> dense_stride(const Graph& graph, const Access& access, int axis);

/// How far each of `width` steps along an axis lies from the first, which is a multiple of `width`. Empty
/// unless that is always the same, and near enough for a few loads and a shuffle to fetch them all.
std::optional<std::vector<int64_t>> lane_offsets(const Index& offset, int axis, int width);

/// The last parallel axis whose extent is not 1, or -1.
int last_parallel_axis(const Compute& compute);

/// The axes of each index in `expression` that has both parallel and reduction axes, as a convolution's has.
Mask window_axes(const Scalar& expression, int rank);

}  // namespace vitrail
