#pragma once

#include <cstdint>

namespace vitrail {

/// Position i of a tile needs the positions from `scale * i + low` to `scale * i + high` of another axis.
struct Reach {
  std::int64_t scale = 1;
  std::int64_t low = 0;
  std::int64_t high = 0;

  bool operator==(const Reach&) const = default;

  /// How many positions a tile of this length needs.
  template <class Length>
  Length length(const Length& tile) const {
    return ((tile - 1) * scale) + (high - low + 1);
  }
  /// What this needs for all the positions that `outer` needs.
  Reach after(const Reach& outer) const {
    return {scale * outer.scale, (scale * outer.low) + low, (scale * outer.high) + high};
  }
};

}  // namespace vitrail
