#include <cmath>

#include "graph/print.h"
#include "onnx/fraction.h"
#include "onnx/operators/operands.h"
#include "onnx/operators/window.h"
#include "ops/grid_sample.h"
#include "ops/regions.h"
#include "ops/resize.h"

namespace vitrail::onnx {
namespace {

using ResizeAxes = std::vector<ResizeAxis>;

Interpolation interpolation(const Call& call, Interpolation fallback) {
  using enum Interpolation;
  if (!call.has("mode")) return fallback;
  return call.choice<Interpolation>(
      "mode",
      {{"nearest", nearest}, {"linear", linear}, {"bilinear", linear}, {"cubic", cubic}, {"bicubic", cubic}});
}

ResizeSettings resize_settings(const Call& call) {
  using enum CoordinateMode;
  using enum NearestRounding;
  return {
      .interpolation = interpolation(call, Interpolation::nearest),
      .coordinates = call.choice<CoordinateMode>("coordinate_transformation_mode",
                                                 {{"half_pixel", half_pixel},
                                                  {"half_pixel_symmetric", half_pixel_symmetric},
                                                  {"pytorch_half_pixel", pytorch_half_pixel},
                                                  {"align_corners", align_corners},
                                                  {"asymmetric", asymmetric},
                                                  {"tf_half_pixel_for_nn", half_pixel_for_nearest},
                                                  {"tf_crop_and_resize", crop}}),
      .rounding = call.choice<NearestRounding>(
          "nearest_mode",
          {{"round_prefer_floor", half_down}, {"round_prefer_ceil", half_up}, {"floor", down}, {"ceil", up}}),
      .cubic_coefficient = call.real("cubic_coeff_a", -0.75),
      .antialias = call.flag("antialias"),
      .exclude_outside = call.flag("exclude_outside"),
      .extrapolation = call.real("extrapolation_value", 0),
  };
}

/// A size stays symbolic under a whole scale, and under one with few binary digits.
Index scaled_size(Assumptions& assume, const Index& size, double scale) {
  if (!(scale > 0 && scale * static_cast<double>(std::max<int64_t>(assume.example(size), 1)) <
                         static_cast<double>(largest_size)))
    reject("the scale {} is not positive, or overflows", scale);
  if (scale == std::floor(scale)) return size * static_cast<int64_t>(scale);
  const std::optional<Fraction> fraction = Fraction::product(size, scale);
  if (fraction && fraction->rounds_exactly(assume)) return fraction->floor();
  return static_cast<int64_t>(static_cast<float>(scale) * static_cast<float>(assume.fix(size)));
}

ResizeAxes by_scales(const Call& call, const Tensor& x, const std::vector<int>& dims,
                     const std::vector<double>& scales) {
  if (scales.size() != dims.size()) reject("it has {} scales for {} axes", scales.size(), dims.size());
  ResizeAxes axes;
  for (std::size_t i = 0; i < dims.size(); ++i)
    axes.push_back({dims[i], scaled_size(call.assume, x.size(dims[i]), scales[i]), scales[i]});
  return axes;
}

ResizeAxes by_sizes(const Call& call, const Tensor& x, const std::vector<int>& dims, const Shape& sizes) {
  if (sizes.size() != dims.size()) reject("it has {} sizes for {} axes", sizes.size(), dims.size());
  ResizeAxes axes;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (x.size(dims[i]) == 0 && sizes[i] != 0) reject("axis {} of {} is empty", dims[i], to_string(x.type()));
    axes.push_back({dims[i], sizes[i]});
  }
  const auto policy = call.choice<std::optional<Op>>(
      "keep_aspect_ratio_policy", {{"stretch", {}}, {"not_larger", Op::min}, {"not_smaller", Op::max}});
  if (!policy || product(x.shape()) == 0) return axes;
  const auto number = [&](const Index& size) { return static_cast<double>(call.assume.fix(size)); };
  std::optional<double> scale;
  for (const ResizeAxis& axis : axes) {
    const double own = number(axis.size) / number(x.size(axis.dim));
    scale = apply_real(*policy, scale.value_or(own), own);
  }
  for (ResizeAxis& axis : axes) axis = {axis.dim, std::llround(*scale * number(x.size(axis.dim))), scale};
  return axes;
}

Tensor resize_changed(const Tensor& x, ResizeAxes axes, const ResizeSettings& settings) {
  std::erase_if(axes, [&](const ResizeAxis& axis) {
    return axis.size == x.size(axis.dim) && axis.scale.value_or(1) == 1 && axis.start == 0 && axis.end == 1;
  });
  return axes.empty() ? x : resize(x, axes, settings);
}

/// Upsample, and Resize in opset 10.
Tensor upsample(const Call& call) {
  const Tensor x = call.input(0);
  const std::vector<double> scales = call.opset < 9 ? call.attribute("scales").reals : call.reals(1);
  return resize_changed(
      x, by_scales(call, x, dimension_range(0, x.rank()), scales),
      {interpolation(call, Interpolation::nearest), CoordinateMode::asymmetric, NearestRounding::down});
}

Tensor resized(const Call& call) {
  if (call.opset < 11) return upsample(call);
  const Tensor x = call.input(0);
  const ResizeSettings settings = resize_settings(call);
  const std::vector<int> dims =
      call.has("axes") ? dimensions(call.integers("axes"), x.rank()) : dimension_range(0, x.rank());
  // Old opsets give an empty tensor in place of an absent one.
  const auto is_given = [&](int position) {
    return call.has(position) && product(call.input(position).shape()) != 0;
  };
  if (is_given(2) == is_given(3)) reject("it must have either scales or sizes");
  ResizeAxes axes =
      is_given(2) ? by_scales(call, x, dims, call.reals(2)) : by_sizes(call, x, dims, call.shape(3));
  if (settings.coordinates == CoordinateMode::crop && is_given(1)) {
    const std::vector<double> region = call.reals(1);
    if (region.size() != 2 * axes.size()) reject("its roi must have {} entries", 2 * axes.size());
    for (std::size_t i = 0; i < axes.size(); ++i)
      std::tie(axes[i].start, axes[i].end) = std::pair(region[i], region[axes.size() + i]);
  }
  return resize_changed(x, axes, settings);
}

Tensor sample_grid(const Call& call) {
  using enum GridPadding;
  const Tensor x = call.input(0);
  const Tensor grid = conform(call, fixed_from(call, floats(call.input(1, x.rank()), 3), -1), 0, x.size(0));
  return grid_sample(x, grid,
                     {interpolation(call, Interpolation::linear),
                      call.choice<GridPadding>(
                          "padding_mode", {{"zeros", zeros}, {"border", border}, {"reflection", reflection}}),
                      call.flag("align_corners")});
}

Tensor grid_of_matrices(const Call& call) {
  const Shape shape = call.shape(1);
  if (shape.size() < 3) reject("its size must have 3 entries or more");
  const int64_t rank = std::ssize(shape) - 2;
  return affine_grid(conform(call, floats(call.input(0)), {shape[0], rank, rank + 1}),
                     {shape.begin() + 2, shape.end()}, call.flag("align_corners"));
}

Tensor aligned_regions(const Call& call) {
  const Tensor regions = conform(call, floats(call.input(1, 2)), 1, 4);
  const bool half_pixel =
      call.opset >= 16 && call.choice<bool>("coordinate_transformation_mode",
                                            {{"half_pixel", true}, {"output_half_pixel", false}});
  return align_regions(
      floats(call.input(0)), regions, conform(call, call.input(2), {regions.size(0)}),
      {positive(call, "output_height", 1), positive(call, "output_width", 1), call.real("spatial_scale", 1)},
      {std::max<int64_t>(call.integer("sampling_ratio", 0), 0), half_pixel,
       call.choice<bool>("mode", {{"avg", false}, {"max", true}})});
}

/// Each region starts with the number of its image.
Tensor pooled_regions(const Call& call) {
  const Tensor regions = conform(call, floats(call.input(1, 2)), 1, 5);
  const std::vector<int64_t> bins = per_dimension(call, "pooled_shape", 2, 1);
  const Tensor images = cast(reshape(slice(regions, 1, 0, 1), {regions.size(0)}), DType::i64);
  return max_pool_regions(floats(call.input(0)), slice(regions, 1, 1, 4), images,
                          {bins[0], bins[1], call.real("spatial_scale", 1)});
}

}  // namespace

OperatorRows sampling_rows() {
  return {
      {"Resize", 10, resized},           {"Upsample", 7, upsample},
      {"GridSample", 16, sample_grid},   {"AffineGrid", 20, grid_of_matrices},
      {"RoiAlign", 10, aligned_regions}, {"MaxRoiPool", 1, pooled_regions},
  };
}

}  // namespace vitrail::onnx
