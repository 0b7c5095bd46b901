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

}  // namespace
}  // namespace vitrail
