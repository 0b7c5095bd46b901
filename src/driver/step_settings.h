#pragma once

#include "compiler/options.h"
#include "models/gpt_config.h"
#include "ops/adamw_settings.h"

namespace vitrail {

struct StepSettings {
  GptConfig model;
  int64_t batch = 12;
  int64_t micro_batch = 12;      ///< Divides `batch`.
  DType precision = DType::f32;  ///< Of the products' operands: f32 or bf16.
  AdamWSettings optimizer;
  CompileOptions compile;
};

}  // namespace vitrail
