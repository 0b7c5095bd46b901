#include "train/metrics.h"

#include <nlohmann/json.hpp>

namespace vitrail {
namespace {

int64_t bytes_before(const Path& path, int64_t step) {
  return std::filesystem::exists(path) ? std::ssize(lines_before(read_file(path), step)) : 0;
}

}  // namespace

std::string_view lines_before(std::string_view text, int64_t step) {
  const auto whole_lines = [](std::string_view part) { return part.substr(0, part.rfind('\n') + 1); };
  // Searches backwards, as the answer is near the end.
  std::string_view kept = whole_lines(text);
  while (!kept.empty()) {
    const std::string_view earlier = whole_lines(kept.substr(0, kept.size() - 1));
    const Json line = Json::parse(kept.substr(earlier.size()), nullptr, false);
    if (line.contains("step") && line["step"].is_number() && line["step"] < step) break;
    kept = earlier;
  }
  return kept;
}

void to_json(Json& json, const StepRecord& record) {
  json = {{"step", record.step},       {"loss", record.loss},
          {"lr", record.lr},           {"grad_norm", record.grad_norm},
          {"step_ms", record.step_ms}, {"tokens_per_s", record.tokens_per_s}};
  if (record.val_loss) json["val_loss"] = *record.val_loss;
}

void from_json(const Json& json, StepRecord& record) {
  record = {json.at("step"),      json.at("loss"),    json.at("lr"),
            json.at("grad_norm"), json.at("step_ms"), json.at("tokens_per_s")};
  if (json.contains("val_loss")) record.val_loss = json["val_loss"].get<double>();
}

MetricsLog::MetricsLog(const Path& path, int64_t next_step) : file_(path, bytes_before(path, next_step)) {}

void MetricsLog::append(const StepRecord& record) const { file_.append(to_json_line(record) + '\n'); }

}  // namespace vitrail
