#pragma once

#include "ops/matmul.h"
#include "ops/window.h"

namespace vitrail {

struct ConvolutionSettings {
  Window window;
  int64_t groups = 1;
  ProductRole role = ProductRole::forward;
  DType product_type = DType::f32;  ///< If bf16, float operands are rounded to it. The result is not.
};

/// `x` is [batch, channels, positions...], `weight` is [outputs, channels / groups, kernel...], and `bias` is
/// [outputs] or absent. As with `matmul`, results here have the type of the sums: f32 for narrower floats,
/// and i32 for narrower integers.
Tensor convolution(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                   const ConvolutionSettings& settings = {});

/// `weight` is [channels, outputs / groups, kernel...]. The window's padding is cut from the result, and may
/// be negative. `output_padding`, a list like the window's, is then added at the end.
Tensor transposed_convolution(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                              const ConvolutionSettings& settings = {}, const Shape& output_padding = {});

/// Those that nothing reads cost nothing.
struct ConvolutionGradients {
  Tensor input;
  Tensor weight;
  Tensor bias;
};

/// `gradient` is that of the result of `convolution(x, weight, bias, settings)`.
ConvolutionGradients convolution_gradients(const Tensor& gradient, const Tensor& x, const Tensor& weight,
                                           const ConvolutionSettings& settings);

/// The shape of `gradient` implies the output padding.
ConvolutionGradients transposed_convolution_gradients(const Tensor& gradient, const Tensor& x,
                                                      const Tensor& weight,
                                                      const ConvolutionSettings& settings);

}  // namespace vitrail
