#pragma once

#include <cstdint>
#include <span>

namespace vitrail {

struct Sampling {
  double temperature = 1;  ///< 0 takes the likeliest token, and the lowest id among equals.
  double top_p = 1;  ///< Keeps the fewest tokens, likeliest first and at least one, that hold this share.
};

/// The token that `uniform`, in [0, 1), picks from finite logits.
std::int32_t sample_token(std::span<const float> logits, const Sampling& sampling, double uniform);

}  // namespace vitrail
