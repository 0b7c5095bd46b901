#include "support/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <array>

namespace vitrail {

Digest Digest::of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Digest& Digest::add(const Digest& field) {
  const std::array words{high, low, field.high, field.low};
  return *this = of(std::as_bytes(std::span(words)));
}

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

}  // namespace vitrail
