#include "train/limits.h"

#include "storage/scratch.h"

namespace vitrail {
namespace {

TEST(Limits, TheLargestOfEverythingIsRefusedWithoutOverflow) {
  const StepSettings step{.model = largest_model, .batch = largest_batch, .micro_batch = largest_batch};
  EXPECT_THAT([&] { compile_within_memory(step); }, rejects("choose a smaller model"));
  EXPECT_THAT([&] { check_arithmetic(step); }, rejects("the limit is 1e+18"));
  EXPECT_THAT([&] { check_weights_fit(largest_model); }, rejects("weights need"));
}

TEST(Limits, ThePlanRefusesWhatTheEstimateLetsThrough) {
  // The layer's input takes half of the memory, and any plan saves several tensors of that size.
  const GptConfig model{.layers = 1, .width = 256, .heads = 4, .context = 1024};
  const int64_t batch = available_memory_bytes() / 2 / (model.context * model.width * size_of(DType::f32));
  const auto compiling = [&] {
    compile_within_memory({.model = model, .batch = batch, .micro_batch = batch});
  };
  EXPECT_THAT(compiling,
              testing::ThrowsMessage<UserError>(testing::ContainsRegex("needs [0-9].*lower --micro-batch")));
}

}  // namespace
}  // namespace vitrail
