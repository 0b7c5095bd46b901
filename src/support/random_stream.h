#pragma once

#include <cstdint>
#include <string_view>

#include "support/digest.h"

namespace vitrail {

/// Random numbers addressed by position (SplitMix64), so nothing has to be saved to continue a sequence.
/// They are the same on every platform and in every release.
class RandomStream {
 public:
  /// Streams of one seed with different purposes are independent.
  RandomStream(std::uint64_t seed, std::string_view purpose) : key_(Digest::of(purpose).add(seed).low) {}

  std::uint64_t bits(std::uint64_t position) const {
    std::uint64_t word = key_ + ((position + 1) * 0x9e3779b97f4a7c15U);
    word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9U;
    word = (word ^ (word >> 27U)) * 0x94d049bb133111ebU;
    return word ^ (word >> 31U);
  }

  /// In [0, 1).
  double uniform(std::uint64_t position) const {
    return static_cast<double>(bits(position) >> 11U) * 0x1p-53;
  }

  /// An independent stream for each position.
  RandomStream branch(std::uint64_t position) const { return RandomStream(bits(position)); }

 private:
  explicit RandomStream(std::uint64_t key) : key_(key) {}

  std::uint64_t key_;
};

}  // namespace vitrail
