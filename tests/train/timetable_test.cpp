#include "train/timetable.h"

#include <gtest/gtest.h>

namespace vitrail {
namespace {

TEST(Timetable, TheRateWarmsUpAndThenFallsToATenth) {
  const TrainOptions options{.steps = 1100, .lr = 2, .warmup = 100};
  EXPECT_DOUBLE_EQ(learning_rate(options, 1), 0.02);
  EXPECT_DOUBLE_EQ(learning_rate(options, 100), 2);
  EXPECT_DOUBLE_EQ(learning_rate(options, 600), 1.1);
  EXPECT_DOUBLE_EQ(learning_rate(options, 1100), 0.2);
}

TEST(Timetable, WarmUpMayBeAbsentOrOutlastTheRun) {
  EXPECT_DOUBLE_EQ(learning_rate({.steps = 2, .lr = 1, .warmup = 0}, 1), 0.55);
  EXPECT_DOUBLE_EQ(learning_rate({.steps = 5, .lr = 1, .warmup = 5}, 5), 1);
  EXPECT_DOUBLE_EQ(learning_rate({.steps = 5, .lr = 1, .warmup = 10}, 5), 0.5);
}

TEST(Timetable, ValidationReadsFarFewerBatchesThanTraining) {
  for (const int64_t steps : {100, 2000, 100000}) {
    const TrainOptions options{.steps = steps};
    int64_t batches = 0;
    for (int64_t step = 1; step <= steps; ++step) batches += validation_batches(options, step);
    EXPECT_LE(batches, steps / 6);
    EXPECT_GT(validation_batches(options, steps), 0);
  }
}

TEST(Timetable, IntervalsAndBatchesCanBeChosen) {
  const TrainOptions options{.steps = 10, .eval_every = 4, .eval_batches = 77, .checkpoint_every = 0};
  EXPECT_EQ(validation_batches(options, 7), 0);
  EXPECT_EQ(validation_batches(options, 8), 77);
  EXPECT_EQ(validation_batches(options, 10), 77);
  EXPECT_FALSE(is_checkpoint_step(options, 4));
}

}  // namespace
}  // namespace vitrail
