#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "api/arguments.h"
#include "api/target.h"
#include "driver/placed_program.h"

namespace vitrail {

/// An ONNX model with the programs that have been compiled for it. The command, Python and the C++ API all
/// run models through this class. Threads may call it at the same time.
///
/// A model whose shapes are all known compiles at once. Otherwise the first call compiles for its exact
/// sizes, and the first call with other sizes compiles for all sizes. After that a call compiles only if no
/// program accepts its arguments or, once, if they are far from the sizes that the programs were tiled for.
class Session {
 public:
  Session(onnx::Model model, Target target);
  Session(onnx::Model model, const Options& options) : Session(std::move(model), resolve_target(options)) {}

  /// Returns the model's outputs, in order.
  std::vector<HostTensor> run(const Arguments& arguments, const RunOptions& options = {}) {
    return program_for(arguments)->run(arguments.tensors, options);
  }

  /// Compiles if it must. Rejects arguments that the model does not take.
  std::shared_ptr<const PlacedProgram> program_for(const Arguments& arguments);

  const onnx::Model& model() const { return model_; }
  const Target& target() const { return target_; }
  /// How many programs have been compiled, or loaded from the cache.
  int compilations() const { return compilations_; }

 private:
  struct Variant;
  using VariantPointer = std::shared_ptr<const Variant>;

  /// The variant that suits the arguments best, or null if another should be compiled.
  VariantPointer find(const Arguments& arguments);
  VariantPointer compile(const Arguments& arguments);
  void keep(const VariantPointer& added);

  Target target_;
  onnx::Model model_;
  std::atomic<int> compilations_ = 0;
  std::mutex compile_mutex_;
  std::mutex variants_mutex_;
  std::vector<VariantPointer> variants_;  ///< The one used last comes first.
};

/// The memory of what a program has computed from constants, such as packed weights.
int64_t folded_bytes(const Program& program);

}  // namespace vitrail
