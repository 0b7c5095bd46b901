#include "train/health_log.h"

#include <nlohmann/json.hpp>

#include "train/metrics.h"

namespace vitrail {
namespace {

constexpr int64_t log_version = 1;

}  // namespace

HealthLog::HealthLog(Path path, int64_t step) : path_(std::move(path)) {
  const std::string contents = std::filesystem::exists(path_) ? read_file(path_) : "";
  std::string_view kept = lines_before(contents, step + 1);
  kept_bytes_ = std::ssize(kept);
  if (kept.empty()) return;
  kept.remove_suffix(1);
  parse_json(path_, kept.substr(kept.rfind('\n') + 1), [&](const Json& line) {
    check_format_version(path_, line.at("format_version"), log_version);
    last_ = {line.at("step"), line.at("products")};
  });
}

void HealthLog::append(HealthRecord record) {
  last_ = std::move(record);
  file_.value().append(
      to_json_line({{"format_version", log_version}, {"step", last_.step}, {"products", last_.products}}) +
      '\n');
}

}  // namespace vitrail
