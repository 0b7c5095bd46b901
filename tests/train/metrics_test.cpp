#include "train/metrics.h"

#include "storage/scratch.h"

namespace vitrail {
namespace {

using namespace std::string_literals;

TEST(MetricsLog, ResumingKeepsOnlyWholeLinesOfEarlierSteps) {
  const Scratch scratch;
  const auto kept = [&](const std::string& contents, int64_t next_step) {
    const MetricsLog log(scratch.write("metrics.jsonl", contents), next_step);
    return read_file(scratch / "metrics.jsonl");
  };
  const std::string one = "{\"step\":1}\n";
  const std::string two = one + "{\"step\":2}\n";
  EXPECT_EQ(kept(two, 3), two);
  EXPECT_EQ(kept(two, 9), two);
  EXPECT_EQ(kept(two, 2), one);
  EXPECT_EQ(kept(two, 0), "");
  EXPECT_EQ(kept(two + "{\"step\":3,\"lo", 3), two);
  EXPECT_EQ(kept(one + "{\"step\":2}", 3), one);
  EXPECT_EQ(kept(two + "\0\0\0\n\n[]\n{\"step\":7}\n"s, 3), two);
}

TEST(MetricsLog, OnlyEvaluationStepsHaveAValidationLoss) {
  const Scratch scratch;
  const MetricsLog log(scratch / "metrics.jsonl", 1);
  log.append({1, 2.5, 1e-5, 3, 4, 5});
  log.append({2, 2.5, 1e-5, 3, 4, 5, 0.1});
  EXPECT_EQ(read_file(scratch / "metrics.jsonl"),
            R"({"grad_norm":3.0,"loss":2.5,"lr":1e-05,"step":1,"step_ms":4.0,"tokens_per_s":5.0}
{"grad_norm":3.0,"loss":2.5,"lr":1e-05,"step":2,"step_ms":4.0,"tokens_per_s":5.0,"val_loss":0.1}
)");
}

}  // namespace
}  // namespace vitrail
