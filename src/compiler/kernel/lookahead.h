#pragma once

#include "compiler/kernel/kernel.h"

namespace vitrail::kernel {

/// A task coordinate or a loop's counter, around a statement.
struct Level {
  int counter = 0;
  Index trips;
  double typical_trips = 1;
};

/// Finds the tile that follows the one at `origin`, as the counters of `levels` advance, the last one
/// fastest. Empty if there is only one. A worker runs neighbouring tasks, so coordinates count as loops.
std::optional<Lookahead> look_ahead(const Index& origin, std::span<const Level> levels, double typical_rows);

}  // namespace vitrail::kernel
