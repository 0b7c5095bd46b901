#include "train/run_directory.h"

#include "storage/scratch.h"

namespace vitrail {
namespace {

TrainOptions whole_options() { return {.model = {"tiny", 1, 8, 2, 4, 256}, .warmup = 0}; }

RunIdentity identity(const TrainOptions& options = whole_options()) {
  return {options, Digest::of("data"), std::nullopt};
}

TEST(RunDirectory, NothingIsWrittenBeforeTheStart) {
  const Scratch scratch;
  const RunDirectory directory(scratch / "a/run", identity());
  EXPECT_THAT(scratch.names(), testing::IsEmpty());
}

TEST(RunDirectory, OnlySettingsThatShapeTheResultAreFixed) {
  const Scratch scratch;
  RunDirectory(scratch.root(), identity()).start("");
  const auto opening = [&](const std::string& name, const SettingValue& value) {
    TrainOptions options = whole_options();
    assign(table_of(options), {{name, value}});
    return [&scratch, options] { RunDirectory(scratch.root(), identity(options)); };
  };
  for (const std::string name : {"layers", "width", "heads", "context", "vocab", "batch", "steps", "lr",
                                 "warmup", "weight_decay", "clip", "seed"}) {
    EXPECT_THAT(opening(name, 3.0), rejects("a different run: it has " + name));
  }
  for (const std::string name : {"beta1", "beta2"}) EXPECT_THAT(opening(name, 0.5), rejects(name));
  EXPECT_THAT(opening("precision", std::string("bf16")), rejects("precision"));
  for (const std::string name :
       {"micro_batch", "threads", "keep", "checkpoint_every", "eval_every", "eval_batches"}) {
    EXPECT_NO_THROW(opening(name, 2.0)()) << name;
  }
}

TEST(RunDirectory, OtherDataOrWeightsAreAnotherRun) {
  const Scratch scratch;
  RunDirectory(scratch.root(), identity()).start("");
  const auto opening = [&](const RunIdentity& other) {
    return [&, other] { RunDirectory(scratch.root(), other); };
  };
  EXPECT_THAT(opening({whole_options(), Digest::of("more data"), std::nullopt}), rejects("other data"));
  EXPECT_THAT(opening({whole_options(), Digest::of("data"), Digest::of("weights")}),
              rejects("other weights"));
}

TEST(RunDirectory, OfTwoThatFindItFreeOnlyOneStarts) {
  const Scratch scratch;
  RunDirectory slow(scratch.root(), identity());
  {
    RunDirectory quick(scratch.root(), identity());
    quick.start("quick");
    EXPECT_THAT([&] { slow.start("slow"); }, rejects("in use"));
  }
  EXPECT_THAT([&] { slow.start("slow"); }, rejects("taken by another process"));
  EXPECT_EQ(read_file(scratch / "config.toml"), "quick");
}

}  // namespace
}  // namespace vitrail
