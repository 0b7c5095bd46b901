#include "support/pages.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <new>

#include "support/arithmetic.h"
#include "support/fork.h"

namespace vitrail {
namespace {

constexpr std::align_val_t line_alignment{128};

std::shared_ptr<std::byte> from_heap(std::size_t bytes) {
  return {static_cast<std::byte*>(::operator new(bytes, line_alignment)),
          [](std::byte* owned) { ::operator delete(owned, line_alignment); }};
}

std::shared_ptr<std::byte> from_huge_pages(std::size_t bytes) {
  const std::size_t mapped_bytes = bytes + huge_page_bytes;
  void* mapping = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  void* start = mapping;
  std::size_t space = mapped_bytes;
  std::align(huge_page_bytes, bytes, start, space);
  madvise(start, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(start), [=](std::byte*) { munmap(mapping, mapped_bytes); }};
}

struct Block {
  std::shared_ptr<std::byte> data;
  std::size_t bytes = 0;
};

class Recycler {
 public:
  /// Prefers the block that was freed last, which may still be in a cache.
  Block take(std::size_t bytes) {
    {
      const ForkSafeLock lock(mutex_);
      const auto found = std::ranges::find(blocks_, bytes, &Block::bytes);
      if (found != blocks_.end()) {
        Block block = std::move(*found);
        blocks_.erase(found);
        kept_bytes_ -= bytes;
        return block;
      }
    }
    return {bytes < huge_page_bytes ? from_heap(bytes) : from_huge_pages(bytes), bytes};
  }

  void keep(Block block) {
    const ForkSafeLock lock(mutex_);
    kept_bytes_ += block.bytes;
    blocks_.push_front(std::move(block));
    for (; kept_bytes_ > most_recycled_bytes; blocks_.pop_back()) kept_bytes_ -= blocks_.back().bytes;
  }

  void clear() {
    const ForkSafeLock lock(mutex_);
    blocks_.clear();
    kept_bytes_ = 0;
  }

 private:
  std::mutex mutex_;
  std::deque<Block> blocks_;  ///< The newest first.
  std::size_t kept_bytes_ = 0;
};

}  // namespace

std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes) {
  if (bytes >= huge_page_bytes) return from_huge_pages(bytes);
  std::shared_ptr<std::byte> block = from_heap(bytes);
  std::memset(block.get(), 0, bytes);
  return block;
}

std::shared_ptr<std::byte> allocate_recycled(std::size_t bytes) {
  constexpr std::size_t least_recycled_bytes = std::size_t{64}
                                               << 10U;  // The heap reuses smaller ones itself.
  constexpr std::size_t sizes_per_doubling = 4;
  if (bytes < least_recycled_bytes) return from_heap(bytes);
  if (bytes > most_recycled_bytes) return from_huge_pages(bytes);
  Block block = process_wide<Recycler>().take(round_up(bytes, std::bit_floor(bytes) / sizes_per_doubling));
  std::byte* const start = block.data.get();
  return {start, [block = std::move(block)](std::byte*) mutable {
            process_wide<Recycler>().keep(std::move(block));
          }};
}

void release_recycled_blocks() { process_wide<Recycler>().clear(); }

void release_free_heap() { malloc_trim(0); }

}  // namespace vitrail
