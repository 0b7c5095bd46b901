#include "data/windows.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "support/error.h"

namespace vitrail {
namespace {

constexpr int64_t validation_divisor = 10;

/// A random permutation of [0, count), at one index. A Feistel network permutes the enclosing power of four,
/// and is applied again until the result falls inside: at most four times on average.
int64_t permuted(int64_t index, int64_t count, const RandomStream& key) {
  constexpr int rounds = 6;
  const auto limit = static_cast<std::uint64_t>(count);
  const auto half_bits = static_cast<unsigned>(std::bit_width(limit - 1) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half_bits) - 1;
  auto value = static_cast<std::uint64_t>(index);
  while (true) {
    std::uint64_t left = value >> half_bits;
    std::uint64_t right = value & mask;
    for (int round = 0; round < rounds; ++round) {
      left = std::exchange(right, left ^ (key.branch(round).bits(right) & mask));
    }
    value = (left << half_bits) | right;
    if (value < limit) return static_cast<int64_t>(value);
  }
}

}  // namespace

Split split_corpus(int64_t tokens, int64_t context) {
  constexpr int64_t training_parts = validation_divisor - 1;
  const int64_t fewest =
      std::max(ceil_div((context + 1) * validation_divisor, training_parts), validation_divisor + 1);
  if (tokens < fewest) {
    reject("the data is too short: it has {} bytes, and a context of {} needs {} or more", tokens, context,
           fewest);
  }
  const int64_t training = tokens - ceil_div(tokens, validation_divisor);
  return {{0, training}, {training, tokens - training}};
}

// Every epoch has the same number of windows, so that a sample's epoch is one division away. That leaves room
// for `context` different offsets or more, unless the range is under two windows long.
TrainingWindows::TrainingWindows(TokenRange range, int64_t context, int64_t seed)
    : range_(range),
      context_(context),
      per_epoch_(std::max<int64_t>((range.size / context) - 1, 1)),
      offsets_(seed, "epoch offset"),
      orders_(seed, "epoch order") {
  ensure(range.size > context, "the training range holds a whole window");
}

TokenRange TrainingWindows::operator[](int64_t sample) const {
  const int64_t epoch = sample / per_epoch_;
  const auto offset = static_cast<int64_t>(offsets_.bits(epoch) % (range_.size - (per_epoch_ * context_)));
  const int64_t window = permuted(sample % per_epoch_, per_epoch_, orders_.branch(epoch));
  return {range_.start + offset + (window * context_), context_ + 1};
}

ScoringWindows::ScoringWindows(TokenRange range, int64_t context, int64_t most)
    : range_(range),
      context_(context),
      available_(ceil_div(range.size - 1, context)),
      size_(std::min(available_, most)) {}

TokenRange ScoringWindows::operator[](int64_t index) const {
  const int64_t offset = static_cast<int64_t>(__int128_t{index} * available_ / size_) * context_;
  return {range_.start + offset, std::min(context_ + 1, range_.size - offset)};
}

}  // namespace vitrail
