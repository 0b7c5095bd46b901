#include "train/sampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace vitrail {

std::int32_t sample_token(std::span<const float> logits, const Sampling& sampling, double uniform) {
  std::vector<std::int32_t> ranked(logits.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, std::greater(), [&](std::int32_t token) { return logits[token]; });
  if (sampling.temperature == 0) return ranked.front();

  std::vector<double> cumulative;
  double total = 0;
  for (const std::int32_t token : ranked) {
    total += std::exp((logits[token] - logits[ranked.front()]) / sampling.temperature);
    cumulative.push_back(total);
  }
  const auto last_kept = std::ranges::lower_bound(cumulative, sampling.top_p * total);
  return ranked[std::upper_bound(cumulative.begin(), last_kept, uniform * *last_kept) - cumulative.begin()];
}

}  // namespace vitrail
