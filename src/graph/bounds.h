#pragma once

#include "graph/index.h"

namespace vitrail {

/// Both ends belong to it.
struct Interval {
  Index low;
  Index high;
};

/// Encloses the values of `index` while axis i stays within `axes[i]`. The ends name no axis of `index`.
Interval bounds(const Index& index, std::span<const Interval> axes);

/// The range of each axis of an iteration space.
std::vector<Interval> whole_ranges(std::span<const Index> extents);

/// Removes the quotients, minima and maxima that the extents of the axes decide, and the axes of extent 1.
Index simplify(const Index& index, std::span<const Index> extents);

}  // namespace vitrail
