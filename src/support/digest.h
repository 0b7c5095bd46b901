#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace vitrail {

/// A 128-bit hash (XXH3), wide enough to stand for the identity of what it digests. Stable across releases.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Digest of(std::span<const std::byte> bytes);
  static Digest of(std::string_view text) { return of(std::as_bytes(std::span(text))); }

  /// Folds one more field in. Order matters.
  Digest& add(const Digest& field);
  Digest& add(std::string_view field) { return add(of(field)); }
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Digest& add(T field) {
    return add(Digest{0, static_cast<std::uint64_t>(field)});
  }

  std::string hex() const;
  auto operator<=>(const Digest&) const = default;
};

/// Identifies the source code of everything that decides a compiled plan. The build generates it.
std::string_view compiler_sources_digest();

}  // namespace vitrail

template <>
struct std::hash<vitrail::Digest> {
  std::size_t operator()(const vitrail::Digest& digest) const noexcept { return digest.low; }
};
