#include "ops/convolution.h"

#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "onnx/operators/product.h"
#include "onnx/operators/window.h"
#include "ops/functions.h"
#include "ops/patches.h"
#include "ops/pooling.h"
#include "ops/regions.h"

namespace vitrail::onnx {
namespace {

Shape as_shape(const std::vector<int64_t>& sizes) { return {sizes.begin(), sizes.end()}; }

Shape kernel_of(const Call& call, const Tensor& x, const Tensor& weight) {
  Shape kernel = spatial_sizes(weight);
  const Shape stated = as_shape(call.integers("kernel_shape"));
  if (weight.rank() != x.rank() || (!stated.empty() && stated != kernel))
    reject("the weight {} does not fit {}, or its kernel_shape", to_string(weight.type()),
           to_string(x.type()));
  return kernel;
}

Tensor plain_convolution(const Call& call) {
  const DType type = common_element({floats(call.input(0)), call.input(1), call.optional_input(2)});
  return cast(convolve(call, call.input(0), call.input(1), call.optional_input(2)), type);
}

Tensor transposed(const Call& call) {
  const Tensor weight = fixed_from(call, call.input(1), 0);
  const Shape kernel = kernel_of(call, floats(call.input(0)), weight);
  const Tensor x = conform(call, call.input(0), 1, weight.size(0));
  const Shape extra = as_shape(per_dimension(call, "output_padding", kernel.size(), 0));
  Window window = explicit_window(call, kernel.size());
  const AutoPad mode = auto_pad(call);
  std::vector<int64_t> wanted = call.integers("output_shape");
  if (wanted.size() == x.rank()) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty() && wanted.size() != kernel.size())
    reject("its output_shape must have {} entries", kernel.size());
  const bool pads_itself = !wanted.empty() || mode == AutoPad::same_upper || mode == AutoPad::same_lower;
  for (int dim = 0; pads_itself && dim < kernel.size(); ++dim) {
    const Index& size = x.size(2 + dim);
    const Index whole =
        ((size - 1) * window.strides[dim]) + extra[dim] + ((kernel[dim] - 1) * window.dilations[dim]) + 1;
    const Index excess = whole - (wanted.empty() ? size * window.strides[dim] : wanted[dim]);
    // A result that is larger than the whole grows at its end.
    window.before[dim] = max(mode == AutoPad::same_upper ? excess / 2 : excess - (excess / 2), 0);
    window.after[dim] = excess - window.before[dim];
  }
  const Tensor sums =
      transposed_convolution(x, weight, call.optional_input(2), {window, positive(call, "group", 1)}, extra);
  return cast(sums, common_element({x, weight, call.optional_input(2)}));
}

Tensor deformed(const Call& call) {
  const Tensor x = floats(call.input(0));
  const Tensor weight = fixed_from(call, call.input(1), 0);
  const Window window = explicit_window(call, kernel_of(call, x, weight).size());
  common_element({x, weight, call.input(2), call.optional_input(3), call.optional_input(4)});
  return deformable_convolution(x, weight, call.input(2), call.optional_input(4), call.optional_input(3),
                                {window, positive(call, "group", 1)}, positive(call, "offset_group", 1));
}

Tensors causal_convolution(const Call& call) {
  const Tensor weight = conform(call, fixed_from(call, call.input(1, 3), 0), 1, 1);
  const int64_t channels = weight.size(0).constant_part();
  const Tensor x = conform(call, floats(call.input(0, 3)), 1, channels);
  const DType type = common_element({x, weight, call.optional_input(2), call.optional_input(3)});
  const int64_t dilation = positive(call, "dilation", 1);
  if (!call.assume.at_least(weight.size(2), 1)) reject("its kernel is empty");
  const Index history = (weight.size(2) - 1) * dilation;
  const Tensor past = conform(call, call.optional_input(3), {x.size(0), channels, history});
  const Tensor samples = past ? concatenate({past, x}, 2) : slice(x, 2, 0 - history, history + x.size(2));
  const Tensor state = slice(samples, 2, x.size(2), history);
  if (product(x.shape()) == 0) return {x, state};
  const bool activates = call.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  const Tensor sums = convolution(samples, weight, conform(call, call.optional_input(2), {channels}),
                                  {{.dilations = {dilation}}, channels});
  return {map(call, {sums}, type, [&](const Scalars& y) { return activates ? silu(y[0]) : y[0]; }), state};
}

Shape pool_kernel(const Call& call) {
  call.attribute("kernel_shape");
  return as_shape(per_dimension(call, "kernel_shape", spatial_sizes(call.input(0)).size(), 1));
}

Tensors maxima(const Call& call) {
  const Tensor x = call.input(0);
  const Shape kernel = pool_kernel(call);
  const Window window = window_over(call, x, kernel);
  const PoolIndexing order =
      call.flag("storage_order") ? PoolIndexing::whole_column_major : PoolIndexing::whole;
  return {max_pool(x, kernel, window), call.wants(1) ? max_pool_indices(x, kernel, window, order) : Tensor()};
}

Tensor averages(const Call& call) {
  const Tensor x = floats(call.input(0));
  const Shape kernel = pool_kernel(call);
  AverageSettings settings{call.flag("count_include_pad")};
  // In ONNX's reference, what `ceil_mode` adds counts as padding if the node states none of its own.
  if (settings.count_padding && !call.has("pads")) settings.divisor = product(kernel).constant_part();
  return average_pool(x, kernel, window_over(call, x, kernel), settings);
}

Tensor norms(const Call& call) {
  const Tensor x = floats(call.input(0));
  const Shape kernel = pool_kernel(call);
  return lp_pool(x, kernel, window_over(call, x, kernel), static_cast<double>(positive(call, "p", 2)));
}

Tensor unpool(const Call& call) {
  const Tensor x = call.input(0);
  Shape sizes = pool_kernel(call);
  const Window window = explicit_window(call, sizes.size());
  for (int dim = 0; dim < sizes.size(); ++dim)
    sizes[dim] += ((x.size(2 + dim) - 1) * window.strides[dim]) - window.before[dim] - window.after[dim];
  if (call.has(2)) {
    const Shape shape = call.shape(2);
    if (shape.size() != x.rank() || !call.assume.equal(shape[0], x.size(0)) ||
        !call.assume.equal(shape[1], x.size(1)))
      reject("its output_shape {} does not fit {}", to_string(shape), to_string(x.type()));
    sizes.assign(shape.begin() + 2, shape.end());
  }
  check_shape(sizes, call.assume);
  return max_unpool(x, conform(call, call.input(1), x.shape()), sizes, PoolIndexing::whole);
}

Tensor fold_columns(const Call& call) {
  const Shape sizes = call.shape(1);
  const Shape kernel = call.shape(2);
  if (kernel.size() != sizes.size() || sizes.empty())
    reject("its image_shape and block_shape differ in length, or are empty");
  const Window window = explicit_window(call, kernel.size());
  const Index windows = product(slide(sizes, kernel, window).output_shape());
  const Tensor columns = call.input(0, 3);
  return columns_to_image(
      conform(call, columns, {columns.size(0), call.assume.fix(columns.size(1)), windows}), sizes, kernel,
      window);
}

}  // namespace

Tensor convolve(const Call& call, const Tensor& x, const Tensor& filters, const Tensor& bias) {
  const Tensor weight = fixed_from(call, filters, 2);
  const Shape kernel = kernel_of(call, x, weight);
  const int64_t groups = positive(call, "group", 1);
  if (!call.assume.equal(x.size(1), weight.size(1) * groups))
    reject("the weight {} in {} groups does not fit {}", to_string(weight.type()), groups,
           to_string(x.type()));
  return convolution(conform(call, x, 1, weight.size(1) * groups), weight,
                     conform(call, bias, {weight.size(0)}), {window_over(call, x, kernel), groups});
}

OperatorRows convolution_rows() {
  return {
      {"Conv", 1, plain_convolution}, {"ConvTranspose", 1, transposed},
      {"DeformConv", 19, deformed},   {"CausalConvWithState", 27, causal_convolution},
      {"MaxPool", 1, maxima},         {"AveragePool", 1, averages},
      {"LpPool", 2, norms},           {"MaxUnpool", 9, unpool},
      {"Col2Im", 18, fold_columns},
  };
}

}  // namespace vitrail::onnx
