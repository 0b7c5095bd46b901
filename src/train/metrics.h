#pragma once

#include <optional>

#include "storage/json_file.h"

namespace vitrail {

/// One line of metrics.jsonl.
struct StepRecord {
  int64_t step = 0;  ///< From 1.
  double loss = 0;
  double lr = 0;
  double grad_norm = 0;
  double step_ms = 0;
  double tokens_per_s = 0;
  std::optional<double> val_loss;

  bool operator==(const StepRecord&) const = default;
};

/// The conversions that the JSON library looks for. A round trip is exact.
void to_json(Json& json, const StepRecord& record);
void from_json(const Json& json, StepRecord& record);

/// Of a log's text, up to the end of the last whole line of a step before `step`.
std::string_view lines_before(std::string_view text, int64_t step);

class MetricsLog {
 public:
  /// Creates the file, or cuts it so that `next_step` comes next: a torn last line goes too.
  MetricsLog(const Path& path, int64_t next_step);

  void append(const StepRecord& record) const;
  void sync() const { file_.sync(); }

 private:
  AppendFile file_;
};

}  // namespace vitrail
