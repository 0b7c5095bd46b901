#pragma once

#include <string>

#include "train/evaluate.h"
#include "train/explain.h"
#include "train/generate.h"
#include "train/train.h"

// Each result as one line of JSON: what --json prints, and what Python returns.

namespace vitrail {

std::string result_json(const TrainResult& result);
std::string result_json(const GenerateResult& result);
std::string result_json(const Evaluation& result);
std::string result_json(const Explanation& result);

}  // namespace vitrail
