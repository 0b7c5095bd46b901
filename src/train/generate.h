#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "train/options.h"
#include "train/stop_request.h"

namespace vitrail {

struct GenerateCallbacks {
  StopRequest should_stop = never_stop;
  /// The result's `text`, piece by piece as it is made. Each piece is valid UTF-8.
  std::function<void(const std::string&)> on_text = [](const std::string&) {};
};

/// In both texts, bytes that form no UTF-8 character have become U+FFFD.
struct GenerateResult {
  std::string text;  ///< The prompt and the completion.
  std::string completion;
  std::vector<std::int32_t> token_ids;  ///< Of the completion.
  double tokens_per_s = 0;
};

/// Continues the prompt. The model sees the last `context` tokens. Ids that stand for no byte are never
/// chosen. If asked to stop, returns what it has.
GenerateResult generate(const GenerateOptions& options, const GenerateCallbacks& callbacks = {});

}  // namespace vitrail
