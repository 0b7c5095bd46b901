#pragma once

#include "graph/tensor.h"

namespace vitrail {

enum class Interpolation : std::uint8_t { nearest, linear, cubic };

/// Where output i lies in the input, for n inputs, m outputs and a scale s.
enum class CoordinateMode : std::uint8_t {
  half_pixel,              ///< (i + 1/2) / s - 1/2
  half_pixel_symmetric,    ///< The same, centred where m is not exactly n s.
  pytorch_half_pixel,      ///< As `half_pixel`, but 0 if m is 1. This is ONNX's name; ATen uses `half_pixel`.
  align_corners,           ///< i (n - 1) / (m - 1)
  asymmetric,              ///< i / s
  half_pixel_for_nearest,  ///< (i + 1/2) / s
  crop,                    ///< As `align_corners`, from `ResizeAxis::start` to `end`.
};

enum class NearestRounding : std::uint8_t { half_down, half_up, down, up };

struct ResizeAxis {
  int dim = 0;
  Index size;                   ///< Of the result.
  std::optional<double> scale;  ///< By default, the result's size over the input's.
  double start = 0;             ///< For `crop`, as fractions of the input.
  double end = 1;
};

/// The defaults are ONNX's.
struct ResizeSettings {
  Interpolation interpolation = Interpolation::nearest;
  CoordinateMode coordinates = CoordinateMode::half_pixel;
  NearestRounding rounding = NearestRounding::half_down;
  double cubic_coefficient = -0.75;
  bool antialias = false;        ///< Stretches the filter when shrinking.
  bool exclude_outside = false;  ///< Drops taps outside the input, which otherwise read its edge.
  double extrapolation = 0;      ///< What `crop` gives outside the input.
  /// Coordinates are found as ATen finds them: in f32 unless the data is f64, and from whole sizes.
  bool like_aten = false;
};

/// ATen's `upsample_*` operators. `exact` picks `_upsample_nearest_exact`, and `antialias` the `_aa` forms.
ResizeSettings upsample_settings(Interpolation interpolation, bool align_corners = false,
                                 bool antialias = false, bool exact = false);

/// The weight of an element at `distance`, which is not negative, in linear or cubic interpolation.
Scalar filter_weight(Interpolation interpolation, const Scalar& distance, double cubic_coefficient);
/// The distance from which that weight is zero.
constexpr int filter_radius(Interpolation interpolation) {
  return interpolation == Interpolation::cubic ? 2 : 1;
}

/// Interpolated integers are rounded and saturate.
Tensor resize(const Tensor& x, const std::vector<ResizeAxis>& axes, const ResizeSettings& settings = {});
Tensor resize_gradient(const Tensor& gradient, const Shape& input_shape, const std::vector<ResizeAxis>& axes,
                       const ResizeSettings& settings = {});

}  // namespace vitrail
