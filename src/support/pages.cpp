#include "support/pages.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace vitrail {
namespace {

constexpr std::align_val_t line_alignment{128};

}  // namespace

std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes) {
  if (bytes < huge_page_bytes) {
    auto* block = static_cast<std::byte*>(::operator new(bytes, line_alignment));
    std::memset(block, 0, bytes);
    return {block, [](std::byte* owned) { ::operator delete(owned, line_alignment); }};
  }
  const std::size_t mapped_bytes = bytes + huge_page_bytes;
  void* mapping = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  void* start = mapping;
  std::size_t space = mapped_bytes;
  std::align(huge_page_bytes, bytes, start, space);
  madvise(start, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(start), [=](std::byte*) { munmap(mapping, mapped_bytes); }};
}

}  // namespace vitrail
