#include "support/pages.h"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

namespace vitrail {
namespace {

constexpr std::byte mark{42};

TEST(Pages, AFreedBlockServesASimilarSizeAndALiveOneDoesNot) {
  release_recycled_blocks();
  *allocate_recycled(2 * huge_page_bytes) = mark;
  const auto reused = allocate_recycled((2 * huge_page_bytes) - 1000);
  EXPECT_EQ(*reused, mark);
  EXPECT_EQ(*allocate_recycled(2 * huge_page_bytes), std::byte{0});
}

TEST(Pages, OnlySoManyBlocksAreKept) {
  constexpr int kept = 8;
  const auto count_reused = [] {
    std::vector<std::shared_ptr<std::byte>> blocks;
    int reused = 0;
    for (int block = 0; block < 2 * kept; ++block) {
      blocks.push_back(allocate_recycled(most_recycled_bytes / kept));
      reused += std::exchange(*blocks.back(), mark) == mark ? 1 : 0;
    }
    return reused;
  };
  release_recycled_blocks();
  EXPECT_EQ(count_reused(), 0);
  EXPECT_EQ(count_reused(), kept);
  release_recycled_blocks();
  EXPECT_EQ(count_reused(), 0);
}

}  // namespace
}  // namespace vitrail
