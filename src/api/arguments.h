#pragma once

#include <map>
#include <string>
#include <vector>

#include "onnx/model.h"

namespace vitrail {

/// What a call gives to a model.
struct Arguments {
  /// One for each of the model's inputs, and then one for each name in `overridden`.
  std::vector<HostTensor> tensors;
  /// The inputs whose default values are replaced, in the file's order.
  std::vector<std::string> overridden;
};

using NamedArguments = std::vector<std::pair<std::string, HostTensor>>;

/// Matches tensors to a model's inputs, as Python matches a call to a function. Rejects an input that is
/// unknown, repeated or missing. Types and shapes are checked when the model runs.
Arguments match_arguments(const onnx::Model& model, std::vector<HostTensor> positional, NamedArguments named);

/// The same, but with zeros for the inputs that are missing. A dynamic dimension takes its size from `sizes`,
/// or from a given tensor that shares its name, or else is 1 if it comes first, 224 in an image and 128
/// otherwise. Rejects a name in `sizes` that no input uses.
Arguments example_arguments(const onnx::Model& model, std::vector<HostTensor> positional,
                            NamedArguments named, std::map<std::string, int64_t> sizes);

}  // namespace vitrail
