#include "train/train.h"

#include "storage/scratch.h"

namespace vitrail {
namespace {

TEST(Train, AStopAtAnyMomentChangesNothing) {
  const Scratch scratch;
  std::string text;
  for (int number = 0; number < 500; ++number) text += std::to_string(number * number);
  TrainOptions options{.data = {scratch.write("data", text)},
                       .out = scratch / "unbroken",
                       .model = {.layers = 1, .width = 16, .heads = 2, .context = 8},
                       .batch = {2},
                       .steps = 4,
                       .eval_every = 2,
                       .eval_batches = 2,
                       .checkpoint_every = 3};
  int moments = 0;
  const TrainResult unbroken = train(options, {.should_stop = [&] { return ++moments < 0; }});
  ASSERT_TRUE(unbroken.finished);
  ASSERT_EQ(moments, 8);  // Before each step and each batch of a validation.

  for (int moment = 0; moment < moments; ++moment) {
    options.out = scratch / std::to_string(moment);
    int asked = 0;
    const TrainResult stopped = train(options, {.should_stop = [&] { return asked++ >= moment; }});
    EXPECT_FALSE(stopped.finished) << moment;
    const TrainResult resumed = train(options);
    EXPECT_TRUE(resumed.finished) << moment;
    EXPECT_EQ(resumed.outline.resumed_from, stopped.last.step) << moment;
    EXPECT_EQ(resumed.last.val_loss, unbroken.last.val_loss) << moment;
    EXPECT_EQ(digest_file(Path(resumed.model) / "model.safetensors"),
              digest_file(Path(unbroken.model) / "model.safetensors"))
        << moment;
    EXPECT_THAT(read_file(Path(options.out) / "metrics.jsonl"),
                testing::MatchesRegex("([^v\n]+\n[^v\n]+val_loss[^\n]+\n){2}"))
        << moment;
  }
}

TEST(Train, AFallbackKeepsTheLaterModelUntilItCatchesUp) {
  const Scratch scratch;
  const TrainOptions options{.data = {scratch.write("data", std::string(500, 'a') + std::string(500, 'b'))},
                             .out = scratch / "run",
                             .model = {.layers = 1, .width = 16, .heads = 2, .context = 8},
                             .batch = {2},
                             .steps = 6,
                             .checkpoint_every = 3};
  const Path model = Path(train(options).model) / "model.safetensors";
  const Digest finished = digest_file(model);
  scratch.write("run/checkpoints/step-00000006/first_moments.safetensors", "damage");

  int asked = 0;
  const TrainResult stopped = train(options, {.should_stop = [&] { return asked++ > 0; }});
  ASSERT_EQ(stopped.last.step, 4);
  EXPECT_EQ(digest_file(model), finished);
  EXPECT_TRUE(std::filesystem::exists(scratch / "run/checkpoints/step-00000006/weights.safetensors"));
  EXPECT_TRUE(train(options).finished);
  EXPECT_EQ(digest_file(model), finished);
}

}  // namespace
}  // namespace vitrail
