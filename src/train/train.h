#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "train/health_log.h"
#include "train/metrics.h"
#include "train/options.h"
#include "train/stop_request.h"

namespace vitrail {

/// What is known of a run before its next step.
struct RunOutline {
  std::string arithmetic;  ///< The version, precision, processor, threads and micro-batch, in words.
  std::string hardware;    ///< In words; empty for a digital run.
  int64_t parameters = 0;
  int64_t training_tokens = 0;
  int64_t memory_bytes = 0;
  int64_t steps = 0;
  int64_t resumed_from = 0;  ///< The step of the checkpoint; 0 for a new run.
  int64_t tokens_per_step = 0;
  double peak_tokens_per_s =
      0;  ///< If the step's products ran at the machine's peak, and nothing else took time.
};

struct TrainCallbacks {
  StopRequest should_stop = never_stop;
  std::function<void(const RunOutline&)> on_start = [](const RunOutline&) {};
  std::function<void(const StepRecord&)> on_step = [](const StepRecord&) {};
  /// With hardware, after `on_step` for the first step and those that validate.
  std::function<void(const HealthRecord&)> on_health = [](const HealthRecord&) {};
  /// One line on something that the user should know, such as a damaged checkpoint.
  std::function<void(const std::string&)> on_warning = [](const std::string&) {};
};

struct TrainResult {
  RunOutline outline;
  StepRecord last;                     ///< Its step is 0 if none was ever taken.
  bool finished = false;               ///< Otherwise it was asked to stop, and the same call resumes it.
  std::string model;                   ///< The model folder.
  double seconds = 0;                  ///< Of this call.
  std::optional<double> tokens_per_s;  ///< Over this call's steps alone, if it took any.
  HealthRecord health;                 ///< The latest.
};

/// A loss, gradient or weight is no longer finite. The checkpoints and the model are those of the last save.
class DivergenceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Starts the run in `options.out`, or resumes it, and saves before it returns. With equal arithmetic, a
/// resumed run has the losses and weights of an unbroken one, bit for bit. A UserError means that nothing was
/// overwritten. A failed save throws std::system_error.
TrainResult train(const TrainOptions& options, const TrainCallbacks& callbacks = {});

}  // namespace vitrail
