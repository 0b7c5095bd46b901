#pragma once

#include "driver/target.h"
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
  std::shared_ptr<SharedChip> chip;  ///< Null if every product is digital.

  Target target() const { return {precision, compile, chip}; }
};

}  // namespace vitrail
