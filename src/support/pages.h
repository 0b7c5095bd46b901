#pragma once

#include <cstddef>
#include <memory>

namespace vitrail {

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;

/// Zeroed memory aligned to a cache line. Large blocks sit on huge pages, and cost nothing until touched.
std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes);

}  // namespace vitrail
