#include "bindings.h"
#include "ops/attention.h"
#include "ops/convolution.h"
#include "ops/grid_sample.h"
#include "ops/likelihood.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/patches.h"
#include "ops/pooling.h"
#include "ops/resize.h"
#include "ops/softmax.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace vitrail {
namespace {

using Steps = std::vector<int64_t>;

void bind_convolutions(nb::module_& module) {
  nb::class_<Window>(module, "Window")
      .def(nb::init<Steps, Steps, Shape, Shape, bool>(), "strides"_a, "dilations"_a, "before"_a, "after"_a,
           "ceil_mode"_a);
  nb::class_<ConvolutionSettings>(module, "ConvolutionSettings")
      .def(nb::init<Window, int64_t>(), "window"_a, "groups"_a);
  nb::class_<ConvolutionGradients>(module, "ConvolutionGradients")
      .def_ro("input", &ConvolutionGradients::input)
      .def_ro("weight", &ConvolutionGradients::weight)
      .def_ro("bias", &ConvolutionGradients::bias);

  module.def("convolution", &convolution)
      .def("transposed_convolution", &transposed_convolution)
      .def("convolution_gradients", &convolution_gradients)
      .def("transposed_convolution_gradients", &transposed_convolution_gradients)
      .def("image_to_columns", &image_to_columns)
      .def("columns_to_image", &columns_to_image);
}

void bind_pooling(nb::module_& module) {
  nb::class_<AverageSettings>(module, "AverageSettings")
      .def(nb::init<bool, int64_t>(), "count_padding"_a, "divisor"_a);

  module.def("max_pool", &max_pool)
      .def("max_pool_indices", [](const Tensor& x, const Shape& kernel,
                                  const Window& window) { return max_pool_indices(x, kernel, window); })
      .def("max_pool_gradient", &max_pool_gradient)
      .def("average_pool", &average_pool)
      .def("average_pool_gradient", &average_pool_gradient)
      .def("adaptive_average_pool", &adaptive_average_pool)
      .def("adaptive_average_pool_gradient", &adaptive_average_pool_gradient)
      .def("adaptive_max_pool", &adaptive_max_pool)
      .def("adaptive_max_pool_indices", &adaptive_max_pool_indices);
}

void bind_resampling(nb::module_& module) {
  nb::enum_<Interpolation>(module, "Interpolation")
      .value("NEAREST", Interpolation::nearest)
      .value("LINEAR", Interpolation::linear)
      .value("CUBIC", Interpolation::cubic);
  nb::enum_<GridPadding>(module, "GridPadding")
      .value("ZEROS", GridPadding::zeros)
      .value("BORDER", GridPadding::border)
      .value("REFLECTION", GridPadding::reflection);
  nb::class_<ResizeAxis>(module, "ResizeAxis")
      .def(nb::init<int, Index, std::optional<double>>(), "dim"_a, "size"_a, "scale"_a.none());
  const nb::class_<ResizeSettings> settings(module, "ResizeSettings");
  nb::class_<GridSettings>(module, "GridSettings")
      .def(nb::init<Interpolation, GridPadding, bool>(), "interpolation"_a, "padding"_a, "align_corners"_a);

  module
      .def("upsample_settings", &upsample_settings, "interpolation"_a, "align_corners"_a, "antialias"_a,
           "exact"_a)
      .def("resize", &resize)
      .def("resize_gradient", &resize_gradient)
      .def("grid_sample", &grid_sample);
}

void bind_normalization(nb::module_& module) {
  nb::class_<Normalized>(module, "Normalized")
      .def_ro("output", &Normalized::output)
      .def_ro("mean", &Normalized::mean)
      .def_ro("inverse_deviation", &Normalized::inverse_deviation);
  nb::class_<NormalizeGradients>(module, "NormalizeGradients")
      .def_ro("input", &NormalizeGradients::input)
      .def_ro("gain", &NormalizeGradients::gain)
      .def_ro("bias", &NormalizeGradients::bias);

  module.def("softmax", &softmax)
      .def("log_softmax", &log_softmax)
      .def("safe_softmax", &safe_softmax)
      .def("softmax_gradient", &softmax_gradient)
      .def("log_softmax_gradient", &log_softmax_gradient)
      .def("normalize", &normalize)
      .def("normalize_gradients", &normalize_gradients)
      .def("group_norm", &group_norm)
      .def("batch_norm", &batch_norm);
}

void bind_attention(nb::module_& module) {
  nb::class_<AttentionSettings>(module, "AttentionSettings")
      .def(nb::init<>())
      .def_rw("causal", &AttentionSettings::causal)
      .def_rw("scale", &AttentionSettings::scale)
      .def_rw("product_type", &AttentionSettings::product_type)
      .def_rw("first_query_position", &AttentionSettings::first_query_position);
  nb::class_<Attended>(module, "Attended")
      .def(nb::init<Tensor, Tensor>(), "output"_a, "log_sums"_a)
      .def_ro("output", &Attended::output)
      .def_ro("log_sums", &Attended::log_sums);
  nb::class_<AttentionGradients>(module, "AttentionGradients")
      .def_ro("queries", &AttentionGradients::queries)
      .def_ro("keys", &AttentionGradients::keys)
      .def_ro("values", &AttentionGradients::values);

  module.def("attention", &attention_with_log_sums).def("attention_gradients", &attention_gradients);
}

void bind_likelihood(nb::module_& module) {
  nb::enum_<LossReduction>(module, "LossReduction")
      .value("NONE", LossReduction::none)
      .value("MEAN", LossReduction::mean)
      .value("SUM", LossReduction::sum);
  nb::class_<LikelihoodSettings>(module, "LikelihoodSettings")
      .def(nb::init<LossReduction, int64_t>(), "reduction"_a, "ignored"_a);
  nb::class_<Loss>(module, "Loss").def_ro("loss", &Loss::loss).def_ro("total_weight", &Loss::total_weight);

  module.def("negative_log_likelihood", &negative_log_likelihood);
}

}  // namespace

void bind_network_operators(nb::module_& module) {
  nb::enum_<ProductRole>(module, "ProductRole")
      .value("FORWARD", ProductRole::forward)
      .value("INPUT_GRADIENT", ProductRole::input_gradient)
      .value("WEIGHT_GRADIENT", ProductRole::weight_gradient);
  module.def("matmul", [](const Tensor& left, const Tensor& right, const Tensor& bias, ProductRole role,
                          bool stationary_left, bool has_parameter) {
    return matmul(left, right,
                  {.role = role, .stationary_left = stationary_left, .has_parameter = has_parameter}, bias);
  });
  bind_convolutions(module);
  bind_pooling(module);
  bind_resampling(module);
  bind_normalization(module);
  bind_attention(module);
  bind_likelihood(module);
}

}  // namespace vitrail
