#pragma once

#include "machine/machine.h"

namespace vitrail {

/// Which 3 x 3 windows go through minimal filtering.
enum class Winograd : std::uint8_t { never, where_faster, wherever_possible };

struct CompileOptions {
  Machine machine = host_machine();
  bool tiling = true;    ///< Off: one fixed tile size for every axis, in place of constructed tiles.
  bool fusion = true;    ///< Off: every primitive is a kernel, and every intermediate goes to main memory.
  bool schedule = true;  ///< Off: a barrier after each kernel, in place of tile-level waits.
  Winograd winograd = Winograd::where_faster;
  bool use_cache = true;
};

}  // namespace vitrail
