#pragma once

#include "cli/commands.h"
#include "train/options.h"

// The commands that take an ONNX model.

namespace vitrail {

/// What `run` and `explain` share.
struct OnnxOptions {
  std::string model;
  std::vector<std::string> inputs;
  ComputeOptions compute;
};

struct RunModelOptions {
  OnnxOptions onnx;
  std::string out;
  int64_t seed = 0;
  bool health = false;
};

struct ExplainModelOptions {
  OnnxOptions onnx;
  std::vector<std::string> sizes;
  bool measure = false;
};

SettingTable table_of(RunModelOptions& options);
SettingTable table_of(ExplainModelOptions& options);

/// Whether the MODEL of `explain` is an ONNX file, and not a preset or a folder.
bool names_onnx_model(const GivenSettings& settings);

int run_model(const Invocation& invocation);
int explain_model(const Invocation& invocation);

}  // namespace vitrail
