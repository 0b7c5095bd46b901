#include "support/units.h"

#include <gtest/gtest.h>

namespace vitrail {
namespace {

TEST(Units, FiguresHaveThreeDigits) {
  EXPECT_EQ(format_count(950), "950");
  EXPECT_EQ(format_count(12345), "12.3k");
  EXPECT_EQ(format_count(999999), "1.00M");
  EXPECT_EQ(format_count(124439808), "124M");
  EXPECT_EQ(format_bytes(512), "512 B");
  EXPECT_EQ(format_bytes(1.5 * 1024 * 1024 * 1024), "1.50 GiB");
}

TEST(Units, DurationsShowTheirTwoLargestUnits) {
  EXPECT_EQ(format_duration(41.7), "42s");
  EXPECT_EQ(format_duration(185), "3m05s");
  EXPECT_EQ(format_duration(7830), "2h10m");
}

}  // namespace
}  // namespace vitrail
