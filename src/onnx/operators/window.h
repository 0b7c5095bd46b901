#pragma once

#include "onnx/call.h"
#include "ops/window.h"

namespace vitrail::onnx {

enum class AutoPad : std::uint8_t { none, valid, same_upper, same_lower };

AutoPad auto_pad(const Call& call);

/// An attribute with an entry of at least `least` for each of `rank` dimensions. By default each is `least`.
std::vector<int64_t> per_dimension(const Call& call, std::string_view name, std::size_t rank, int64_t least);

/// The sizes after the batch and the channels. Rejects a tensor that has none.
Shape spatial_sizes(const Tensor& x);

/// The attributes "strides", "dilations" and "pads", for `rank` dimensions.
Window explicit_window(const Call& call, std::size_t rank);

/// The same with "auto_pad" and "ceil_mode", for a kernel that slides over `x`.
Window window_over(const Call& call, const Tensor& x, const Shape& kernel);

}  // namespace vitrail::onnx
