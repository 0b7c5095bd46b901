#include "data/windows.h"

#include <algorithm>
#include <numeric>

#include "storage/scratch.h"

namespace vitrail {
namespace {

using testing::ElementsAre;

std::vector<int64_t> starts(const TrainingWindows& windows, int64_t epoch) {
  std::vector<int64_t> found;
  for (int64_t index = 0; index < windows.per_epoch(); ++index) {
    found.push_back(windows[(epoch * windows.per_epoch()) + index].start);
  }
  return found;
}

TEST(Split, TheLastTenthValidates) {
  const Split split = split_corpus(1115394, 64);
  EXPECT_EQ(split.training, (TokenRange{0, 1003854}));
  EXPECT_EQ(split.validation, (TokenRange{1003854, 111540}));
}

TEST(Split, AcceptsExactlyTheSizesThatLeaveSomethingOnBothSides) {
  for (int64_t context = 1; context < 40; ++context) {
    for (int64_t tokens = 1; tokens < 60; ++tokens) {
      const int64_t training = tokens * 9 / 10;
      if (training > context && tokens - training >= 2) {
        EXPECT_EQ(split_corpus(tokens, context).training.size, training);
      } else {
        EXPECT_THAT([&] { split_corpus(tokens, context); }, rejects("too short"));
      }
    }
  }
}

TEST(TrainingWindows, AnEpochVisitsEachWindowOnceInsideTheRange) {
  constexpr int64_t context = 7;
  for (int64_t size = context + 1; size < 600; ++size) {
    const TrainingWindows windows({100, size}, context, size);
    EXPECT_GE(windows.per_epoch(), (size / context) - 1);
    for (const int64_t epoch : {0, 1, 1'000'000'000}) {
      std::vector<int64_t> sorted = starts(windows, epoch);
      std::ranges::sort(sorted);
      ASSERT_GE(sorted.front(), 100);
      ASSERT_LE(sorted.back() + context + 1, 100 + size);
      for (std::size_t i = 1; i < sorted.size(); ++i) ASSERT_EQ(sorted[i], sorted[i - 1] + context) << size;
    }
  }
}

TEST(TrainingWindows, OffsetsAndOrdersVaryWithEpochAndSeed) {
  const TrainingWindows windows({0, 1024}, 8, 0);
  std::set<int64_t> offsets;
  std::set<std::vector<int64_t>> orders;
  for (int64_t epoch = 0; epoch < 100; ++epoch) {
    std::vector<int64_t> order = starts(windows, epoch);
    offsets.insert(order.front() % 8);
    for (int64_t& start : order) start /= 8;
    orders.insert(order);
  }
  EXPECT_EQ(offsets.size(), 8);
  EXPECT_EQ(orders.size(), 100);
  EXPECT_NE(starts(TrainingWindows({0, 1024}, 8, 1), 0), starts(windows, 0));
}

TEST(TrainingWindows, NeighboursInTheOrderAreFarApart) {
  const std::vector<int64_t> order = starts(TrainingWindows({0, 30001}, 1, 0), 0);
  double distance = 0;
  for (std::size_t i = 1; i < order.size(); ++i)
    distance += static_cast<double>(std::abs(order[i] - order[i - 1]));
  EXPECT_NEAR(distance / 30000, 10000, 200);  // Two uniform points lie a third of the range apart.
}

// Stored runs resume into this order, so a change to it needs a new format version for run.json.
TEST(TrainingWindows, TheOrderIsTheSameInEveryRelease) {
  EXPECT_THAT(starts(TrainingWindows({0, 60}, 10, 3), 2), ElementsAre(26, 16, 6, 46, 36));
}

TEST(ScoringWindows, PredictEveryTokenButTheFirstOnce) {
  for (int64_t size = 2; size < 30; ++size) {
    const ScoringWindows windows({5, size}, 4, 1000);
    std::vector<int64_t> predicted;
    for (int64_t index = 0; index < windows.size(); ++index) {
      ASSERT_LE(windows[index].size, 5);
      for (int64_t i = 1; i < windows[index].size; ++i) predicted.push_back(windows[index].start + i);
    }
    std::vector<int64_t> expected(size - 1);
    std::iota(expected.begin(), expected.end(), 6);
    EXPECT_EQ(predicted, expected);
  }
}

TEST(ScoringWindows, ALimitSpreadsThemOverAHugeRange) {
  const ScoringWindows windows({0, 1'000'000'000'000'001}, 10, 1'000'000);
  ASSERT_EQ(windows.size(), 1'000'000);
  EXPECT_EQ(windows[999'999], (TokenRange{999'999'000'000'000, 11}));
}

}  // namespace
}  // namespace vitrail
