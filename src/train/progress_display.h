#pragma once

#include <cstdio>
#include <optional>
#include <string>

#include "support/stopwatch.h"
#include "train/train.h"

namespace vitrail {

/// Shows a run's progress: a bar on a terminal, and otherwise a plain line now and then. A stream that cannot
/// be written does not stop the run.
class ProgressDisplay {
 public:
  /// When `quiet`, it shows warnings only.
  ProgressDisplay(std::FILE* stream, bool quiet);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  /// Clears the bar, so that an error's line stands alone.
  ~ProgressDisplay();

  /// Callbacks that refer to this object.
  TrainCallbacks callbacks(StopRequest should_stop);
  void show_result(const TrainResult& result);

 private:
  void show_start(const RunOutline& outline);
  void show_step(const StepRecord& record);
  void show_health(const HealthRecord& record);
  std::string figures(const StepRecord& record) const;
  void draw_bar(const StepRecord& record);
  void clear_bar();
  void print_line(const std::string& line);
  void write(const std::string& text) const;

  std::FILE* stream_;
  bool is_quiet_;
  bool is_terminal_;
  bool is_bar_drawn_ = false;
  RunOutline outline_;
  double step_seconds_ = 0;               ///< Smoothed.
  std::optional<Stopwatch> since_shown_;  ///< Nothing before the first step.
};

}  // namespace vitrail
