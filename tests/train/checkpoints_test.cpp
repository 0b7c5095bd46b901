#include "train/checkpoints.h"

#include "storage/scratch.h"
#include "train/training_state.h"

namespace vitrail {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr GptConfig model{.layers = 1, .width = 4, .heads = 1, .context = 2, .vocab = 3};

Checkpoint checkpoint_at(int64_t step) {
  return {
      {initial_weights(model, step), initial_weights(model, step + 100), initial_weights(model, step + 200)},
      {.step = step, .loss = 1.0 / 3, .val_loss = 0.1},
      "some machine"};
}

Digest digest_of(const TrainingState& state) {
  Digest digest;
  for (const NamedTensors& tensors : {state.weights, state.first_moments, state.second_moments}) {
    for (const auto& [name, tensor] : tensors) digest.add(name).add(Digest::of(tensor.bytes()));
  }
  return digest;
}

class CheckpointsTest : public testing::Test {
 protected:
  CheckpointsTest() {
    for (const int64_t step : {1, 2, 3}) checkpoints.save(checkpoint_at(step));
  }

  int64_t newest_step() {
    complaints.clear();
    const auto loaded =
        checkpoints.load_newest([&](const std::string& cause) { complaints.push_back(cause); });
    return loaded ? loaded->record.step : 0;
  }

  void edit_newest_manifest(const std::string& from, const std::string& to) const {
    const Path path = checkpoints.path_of(3) / "manifest.json";
    std::string text = read_file(path);
    replace_file(path, text.replace(text.find(from), from.size(), to));
  }

  Scratch scratch;
  Checkpoints checkpoints{scratch.root(), Digest::of("run"), model};
  std::vector<std::string> complaints;
};

TEST_F(CheckpointsTest, TheNewestComesBackExactly) {
  const auto loaded = checkpoints.load_newest([](const std::string& cause) { FAIL() << cause; });
  ASSERT_TRUE(loaded);
  EXPECT_EQ(loaded->record, checkpoint_at(3).record);
  EXPECT_EQ(loaded->arithmetic, "some machine");
  EXPECT_EQ(digest_of(loaded->state), digest_of(checkpoint_at(3).state));
}

TEST_F(CheckpointsTest, AnyFileFlippedCutOrMissingFallsBack) {
  for (const std::string& name : scratch.names("step-00000003")) {
    const Path path = checkpoints.path_of(3) / name;
    const std::string good = read_file(path);
    std::string flipped = good;
    flipped[flipped.size() - 9] ^= 1;
    for (const std::string& bad : {flipped, good.substr(0, good.size() / 2), std::string()}) {
      replace_file(path, bad);
      EXPECT_EQ(newest_step(), 2) << name;
      EXPECT_THAT(complaints, ElementsAre(HasSubstr("step-00000003 is damaged")));
    }
    remove_file(path);
    EXPECT_EQ(newest_step(), 2) << name;
    replace_file(path, good);
    EXPECT_EQ(newest_step(), 3) << name;
  }
}

TEST_F(CheckpointsTest, TheManifestGuardsItsOwnFigures) {
  edit_newest_manifest("0.1", "0.2");
  EXPECT_EQ(newest_step(), 2);
}

TEST_F(CheckpointsTest, AnotherRunsOrStepsIsNotTaken) {
  Checkpoints(scratch.root(), Digest::of("other"), model).save(checkpoint_at(4));
  std::filesystem::rename(checkpoints.path_of(1), checkpoints.path_of(5));
  EXPECT_EQ(newest_step(), 3);
  EXPECT_THAT(complaints, ElementsAre(HasSubstr("it holds step 1"), HasSubstr("another run")));
}

TEST_F(CheckpointsTest, ALaterFormatIsRefusedRatherThanPassedOver) {
  edit_newest_manifest("\"format_version\": 1", "\"format_version\": 3");
  EXPECT_THROW(newest_step(), NewerFormatError);
}

TEST_F(CheckpointsTest, ADamagedOneDoesNotCountAsKept) {
  scratch.write("step-00000003/weights.safetensors", "damage");
  ASSERT_EQ(newest_step(), 2);
  checkpoints.save(checkpoint_at(4));
  checkpoints.prune(2);
  EXPECT_THAT(scratch.names(), ElementsAre("step-00000002", "step-00000004"));
}

TEST_F(CheckpointsTest, ADamagedOneStaysUntilTheRunPassesIt) {
  scratch.write("step-00000003/first_moments.safetensors", "damage");
  ASSERT_EQ(newest_step(), 2);
  checkpoints.prune(1);
  EXPECT_THAT(scratch.names(), ElementsAre("step-00000002", "step-00000003"));
  EXPECT_TRUE(checkpoints.has_later_than(2));
  EXPECT_FALSE(checkpoints.has_later_than(3));
}

TEST_F(CheckpointsTest, ADamagedOneCountsAgainOnceItIsSavedOver) {
  scratch.write("step-00000003/weights.safetensors", "damage");
  ASSERT_EQ(newest_step(), 2);
  checkpoints.save(checkpoint_at(3));
  checkpoints.prune(1);
  EXPECT_THAT(scratch.names(), ElementsAre("step-00000003"));
  EXPECT_EQ(newest_step(), 3);
}

TEST_F(CheckpointsTest, PruningLeavesOtherFiles) {
  scratch.write("step-00000001/notes.txt", "mine");
  std::filesystem::rename(checkpoints.path_of(2), scratch / "step-00000002.best");
  std::filesystem::create_directory_symlink("step-00000002.best", checkpoints.path_of(2));
  checkpoints.prune(1);
  EXPECT_THAT(scratch.names(), ElementsAre("step-00000001", "step-00000002.best", "step-00000003"));
  EXPECT_THAT(scratch.names("step-00000001"), ElementsAre("notes.txt"));
  EXPECT_EQ(scratch.names("step-00000002.best"), scratch.names("step-00000003"));
}

}  // namespace
}  // namespace vitrail
