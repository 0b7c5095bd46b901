#include "support/dtype.h"

#include <gtest/gtest.h>

#include <cmath>

namespace vitrail {
namespace {

TEST(Bf16, RoundsTiesToEven) {
  EXPECT_EQ(from_bf16(to_bf16(1 + 0x1p-8F)), 1);
  EXPECT_EQ(from_bf16(to_bf16(1 + 0x3p-8F)), 1 + 0x1p-6F);
}

TEST(Bf16, KeepsNanWhosePayloadIsInTheDroppedBits) {
  EXPECT_TRUE(std::isnan(from_bf16(to_bf16(std::bit_cast<float>(0x7f800001U)))));
}

TEST(F16, HasTheValuesOfTheStandard) {
  EXPECT_EQ(from_f16(0x3c00), 1);
  EXPECT_EQ(from_f16(0xfbff), -65504);
  EXPECT_EQ(from_f16(0x0001), 0x1p-24F);
  EXPECT_EQ(to_f16(-0.0F), 0x8000);
  EXPECT_EQ(to_f16(65519.996F), 0x7bff);
  EXPECT_EQ(to_f16(65520), 0x7c00);
  EXPECT_TRUE(std::isinf(from_f16(0x7c00)));
  EXPECT_TRUE(std::isnan(from_f16(to_f16(std::bit_cast<float>(0x7f800001U)))));
}

TEST(F16, RoundsToNearestAndTiesToEven) {
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float middle = (from_f16(bits) + from_f16(bits + 1)) / 2;
    ASSERT_EQ(to_f16(from_f16(bits)), bits);
    ASSERT_EQ(to_f16(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(to_f16(middle), bits + (bits % 2));
    ASSERT_EQ(to_f16(std::nextafter(middle, 1e9F)), bits + 1);
  }
}

}  // namespace
}  // namespace vitrail
