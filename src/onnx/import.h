#pragma once

#include "onnx/guards.h"
#include "onnx/model.h"

namespace vitrail::onnx {

enum class Sizes : std::uint8_t {
  fixed,    ///< Every size is the example's.
  dynamic,  ///< Dynamic dimensions become symbols, whose typical values are the example's sizes.
};

struct Imported {
  /// Its inputs are the model's, in order, and so are its returned outputs. Its constants share the
  /// model's memory.
  Graph graph;
  Guards guards;

  /// True of the examples. Other arguments need another import, which rejects them if they are wrong.
  bool accepts(std::span<const HostTensor> arguments) const { return guards.accept(arguments); }
};

/// Builds the graph for arguments like `examples`, which has one tensor for each of the model's inputs. What
/// cannot be decided from symbols is decided from the examples and guarded. Rejects examples that the model
/// does not take, and nodes that are wrong, naming the input or the node.
Imported import_model(const Model& model, std::span<const HostTensor> examples, Sizes sizes);

/// The same without examples. Empty if an input has a dynamic dimension, or if a shape depends on an input's
/// elements.
std::optional<Imported> import_model(const Model& model);

}  // namespace vitrail::onnx
