#include "train/results_json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "storage/json_file.h"

namespace vitrail {
namespace {

std::string with_health(Json result, const HealthReport& health) {
  if (!health.empty()) result["health"] = health;
  return to_json_line(result);
}

}  // namespace

std::string result_json(const TrainResult& result) {
  const RunOutline& outline = result.outline;
  const bool has_stepped = result.last.step > 0;
  const auto& rate = result.tokens_per_s;
  return with_health({{"finished", result.finished},
                      {"step", result.last.step},
                      {"steps", outline.steps},
                      {"resumed_from", outline.resumed_from},
                      {"loss", has_stepped ? Json(result.last.loss) : Json()},
                      {"val_loss", result.last.val_loss ? Json(*result.last.val_loss) : Json()},
                      {"tokens_per_s", rate ? Json(*rate) : Json()},
                      {"peak_share", rate ? Json(*rate / outline.peak_tokens_per_s) : Json()},
                      {"parameters", outline.parameters},
                      {"memory_bytes", outline.memory_bytes},
                      {"elapsed_s", result.seconds},
                      {"model", has_stepped ? Json(result.model) : Json()}},
                     result.health.products);
}

std::string result_json(const GenerateResult& result) {
  return to_json_line({{"text", result.text},
                       {"completion", result.completion},
                       {"token_ids", result.token_ids},
                       {"tokens_per_s", result.tokens_per_s}});
}

std::string result_json(const Evaluation& result) {
  const auto [loss, tokens] = result.score;
  return with_health({{"loss", loss}, {"perplexity", std::exp(loss)}, {"tokens", tokens}}, result.health);
}

std::string result_json(const Explanation& result) {
  return to_json_line({{"parameters", result.parameters},
                       {"memory_bytes", result.memory_bytes},
                       {"flops_per_step", result.flops_per_step},
                       {"compile_s", result.compile_s},
                       {"text", result.text}});
}

}  // namespace vitrail
