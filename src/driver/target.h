#pragma once

#include <memory>
#include <string>

#include "compiler/options.h"

namespace vitrail {

class SharedChip;

/// Where and how a graph is to run.
struct Target {
  DType product_type = DType::f32;
  CompileOptions compile;
  std::shared_ptr<SharedChip> chip;  ///< Null if every product is digital.
  /// Whether each graph has all of the model's layers, so that a pattern that matches none is a mistake.
  bool is_whole_model = true;
  /// Graphs that are different parts of a model have different texts here. Their products then have gains of
  /// their own on one chip, even where their names are the same.
  std::string part;
};

}  // namespace vitrail
