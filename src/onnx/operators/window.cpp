#include "onnx/operators/window.h"

#include "graph/print.h"

namespace vitrail::onnx {

AutoPad auto_pad(const Call& call) {
  return call.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::none},
                                           {"", AutoPad::none},
                                           {"VALID", AutoPad::valid},
                                           {"SAME_UPPER", AutoPad::same_upper},
                                           {"SAME_LOWER", AutoPad::same_lower}});
}

std::vector<int64_t> per_dimension(const Call& call, std::string_view name, std::size_t rank, int64_t least) {
  std::vector<int64_t> values = call.integers(name);
  if (values.empty()) values.assign(rank, least);
  if (values.size() != rank || std::ranges::any_of(values, [&](int64_t value) { return value < least; }))
    reject("its attribute \"{}\" must have {} entries of at least {}", name, rank, least);
  return values;
}

Shape spatial_sizes(const Tensor& x) {
  if (x.rank() < 3) reject("it takes a tensor of rank 3 or more, and was given {}", to_string(x.type()));
  return {x.shape().begin() + 2, x.shape().end()};
}

Window explicit_window(const Call& call, std::size_t rank) {
  std::vector<int64_t> pads = per_dimension(call, "pads", 2 * rank, 0);
  if (auto_pad(call) != AutoPad::none) std::ranges::fill(pads, 0);
  const auto middle = pads.begin() + static_cast<std::ptrdiff_t>(rank);
  return {per_dimension(call, "strides", rank, 1),
          per_dimension(call, "dilations", rank, 1),
          {pads.begin(), middle},
          {middle, pads.end()}};
}

Window window_over(const Call& call, const Tensor& x, const Shape& kernel) {
  const Shape sizes = spatial_sizes(x);
  if (kernel.size() != sizes.size())
    reject("the kernel {} does not fit {}", to_string(kernel), to_string(x.type()));
  Window window = explicit_window(call, kernel.size());
  const AutoPad mode = auto_pad(call);
  if (mode == AutoPad::same_upper || mode == AutoPad::same_lower)
    return with_same_padding(window, sizes, kernel, mode == AutoPad::same_lower);
  window.ceil_mode = mode == AutoPad::none && call.flag("ceil_mode");
  return window;
}

}  // namespace vitrail::onnx
