#pragma once

#include "machine/machine.h"

namespace vitrail {

struct CompileOptions {
  Machine machine = host_machine();
  bool tiling = true;    ///< Off: one fixed tile size for every axis, in place of constructed tiles.
  bool fusion = true;    ///< Off: every primitive is a kernel, and every intermediate goes to main memory.
  bool schedule = true;  ///< Off: a barrier after each kernel, in place of tile-level waits.
  bool winograd = true;  ///< Off: every window is summed directly.
  bool use_cache = true;
};

}  // namespace vitrail
