#pragma once

#include <cstddef>
#include <memory>

namespace vitrail {

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;

/// Zeroed memory aligned to a cache line. Large blocks sit on huge pages, and cost nothing until touched.
std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes);

/// Memory aligned to a cache line, with any contents. Fresh pages are slow, above all in a virtual machine,
/// so large blocks are kept for reuse once they are freed, up to `most_recycled_bytes`.
std::shared_ptr<std::byte> allocate_recycled(std::size_t bytes);

inline constexpr std::size_t most_recycled_bytes = std::size_t{512} << 20U;

/// Gives the blocks that wait for reuse back to the system.
void release_recycled_blocks();

/// Gives the system the pages that `malloc` holds and nothing uses.
void release_free_heap();

}  // namespace vitrail
