#pragma once

#include "onnx/model.h"

namespace vitrail {

/// Rejects a path at which there can be no local folder.
void check_output_folder(const Path& path);

/// NAME.npy for each output. A name is any text: slashes and control characters become '_', a very long
/// one is cut, and those that would then share a file, even where case is ignored, get a number.
std::vector<std::string> output_file_names(const std::vector<onnx::Port>& outputs);

}  // namespace vitrail
