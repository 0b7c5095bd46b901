#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "driver/trainer.h"
#include "photonic/chip/chip.h"
#include "storage/files.h"
#include "train/metrics.h"

namespace vitrail {

struct Checkpoint {
  TrainingState state;
  StepRecord record;       ///< Of the step that left this state.
  std::string arithmetic;  ///< In words, what decides the rounding of a step.
  photonic::Gains gains;   ///< Of a chip's gain control.
};

/// A run's checkpoints: a folder for each, which counts once its manifest is there.
class Checkpoints {
 public:
  /// `run` tells this run's checkpoints from another's.
  Checkpoints(Path folder, Digest run, GptConfig model)
      : folder_(std::move(folder)), run_(run), model_(model) {}

  /// The newest one that passes its checksums. Calls `on_unusable` with the cause for each newer one. Throws
  /// NewerFormatError rather than pass over a later release's. Changes nothing on disk.
  std::optional<Checkpoint> load_newest(const std::function<void(const std::string&)>& on_unusable);

  /// Durable on return. The step is later than any that was loaded or saved.
  void save(const Checkpoint& checkpoint);

  /// Removes all but the newest `keep`, and those that were unusable or never finished. Leaves others' files,
  /// and an unusable checkpoint that the run has yet to pass: parts of it may be whole, or only unreadable
  /// for now.
  void prune(int64_t keep);

  /// Whether the run fell back from a checkpoint that is later than this step.
  bool has_later_than(int64_t step) const;

  Path path_of(int64_t step) const;

 private:
  std::vector<int64_t> steps_newest_first() const;
  bool is_finished(int64_t step) const;
  Checkpoint load(int64_t step) const;
  void remove(int64_t step) const;

  Path folder_;
  Digest run_;
  GptConfig model_;
  std::vector<int64_t> unusable_;
};

}  // namespace vitrail
