#include "machine/target.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/error.h"

namespace vitrail {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

Processor with_avx512(ProcessorFamily family, std::set<std::string> features = {"avx512bf16", "avx512vnni"}) {
  features.insert({"avx2", "fma", "avx512f", "avx512vl", "avx512bw", "avx512dq"});
  return {.family = family, .features = features};
}

auto dot_of(DType type) { return Field(&DotInstruction::broadcast, type); }

TEST(Target, TheBestIsTheWidestWhoseFeaturesAreAllPresent) {
  EXPECT_EQ(best_target(with_avx512(ProcessorFamily::other, {})), "avx512");
  EXPECT_EQ(best_target({.features = {"avx2", "fma", "avx512f"}}), "avx2");
  EXPECT_EQ(best_target({.architecture = Architecture::aarch64, .features = {"neon"}}), "neon");
  EXPECT_THROW(best_target({.features = {"avx2"}}), UserError);
}

TEST(Target, DotInstructionsFollowTheExtensions) {
  EXPECT_THAT(describe_target("avx512", with_avx512(ProcessorFamily::other)).dots,
              ElementsAre(dot_of(DType::bf16), dot_of(DType::u8), dot_of(DType::i16)));
  EXPECT_THAT(describe_target("avx512", with_avx512(ProcessorFamily::other, {})).dots,
              ElementsAre(dot_of(DType::i16)));
  EXPECT_THAT(describe_target("avx2", with_avx512(ProcessorFamily::other)).dots,
              ElementsAre(dot_of(DType::i16)));
}

TEST(Target, IntelKeepsBf16ConversionsButNotTheSlowDot) {
  const Machine machine = describe_target("avx512", with_avx512(ProcessorFamily::intel));
  EXPECT_THAT(machine.features, HasSubstr("+avx512bf16"));
  EXPECT_THAT(machine.dots, ElementsAre(dot_of(DType::u8), dot_of(DType::i16)));
}

TEST(Target, Zen4HasOneFullWidthUnit) {
  EXPECT_EQ(describe_target("avx512", with_avx512(ProcessorFamily::zen4)).fma_units, 1);
  EXPECT_EQ(describe_target("avx2", with_avx512(ProcessorFamily::zen4)).fma_units, 2);
}

TEST(Target, AProcessorNeedsTheExtensionsThatAMachineUses) {
  const Processor rich = with_avx512(ProcessorFamily::other);
  const Processor plain = with_avx512(ProcessorFamily::other, {});
  EXPECT_TRUE(can_run(rich, describe_target("avx512", plain)));
  EXPECT_FALSE(can_run(plain, describe_target("avx512", rich)));
  EXPECT_FALSE(can_run(rich, describe_target("neon", rich)));
}

}  // namespace
}  // namespace vitrail
