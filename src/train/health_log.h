#pragma once

#include <optional>

#include "train/health_report.h"

namespace vitrail {

/// One line of health.jsonl.
struct HealthRecord {
  int64_t step = 0;
  HealthReport products;
};

class HealthLog {
 public:
  /// Reads the lines up to this step, if the file is there. Refuses a later release's. Writes nothing.
  HealthLog(Path path, int64_t step);

  /// Creates the file, or drops its later lines. Comes before the first `append`.
  void start() { file_.emplace(path_, kept_bytes_); }
  void append(HealthRecord record);
  void sync() const { file_.value().sync(); }

  /// Without products if there is none.
  const HealthRecord& last() const { return last_; }

 private:
  Path path_;
  int64_t kept_bytes_ = 0;
  HealthRecord last_;
  std::optional<AppendFile> file_;
};

}  // namespace vitrail
