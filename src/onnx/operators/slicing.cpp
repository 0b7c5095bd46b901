#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "ops/padding.h"
#include "ops/views.h"

namespace vitrail::onnx {
namespace {

/// Any number stands for "to the end" here, so one that is too large for a size is brought into range.
Shape slice_bounds(const Call& call, std::string_view name, int position) {
  Shape bounds;
  if (call.opset < 10) {
    for (const int64_t bound : call.attribute(name).integers)
      bounds.emplace_back(std::clamp(bound, -largest_size, largest_size));
    return bounds;
  }
  if (is_float(call.input(position).element())) reject("its {} must be integers", name);
  for (const Scalar& bound : call.elements(position)) {
    const std::optional<Index> size = as_size(bound);
    bounds.push_back(size ? *size : (bound.value() < 0 ? -largest_size : largest_size));
  }
  return bounds;
}

Tensor slice_dimension(Assumptions& assume, const Tensor& x, int dim, const Index& start, const Index& end,
                       int64_t step) {
  if (step == 0) reject("its step is 0");
  const Index& size = x.size(dim);
  const Index last = step > 0 ? size : size - 1;
  const auto resolved = [&](const Index& bound, const Index& lowest) {
    if (bound == largest_size) return Index(last);
    const Index position = assume.at_least(bound, 0) ? bound : bound + size;
    return assume.min(bound == -largest_size ? lowest : assume.max(position, lowest), last);
  };
  const Index first = resolved(start, 0);
  const Index stop = resolved(end, step > 0 ? 0 : -1);
  const Index count = ceil_div(assume.max(step > 0 ? stop - first : first - stop, 0), Index(std::abs(step)));
  if (step == 1 && first == 0 && count == size) return x;
  return step == 1 || count == 1 ? slice(x, dim, first, count) : strided_slice(x, dim, first, count, step);
}

/// The dimensions that a list of `count` entries applies to: `axes`, or else the first ones.
std::vector<int> listed_dimensions(const std::vector<int64_t>& axes, int rank, std::size_t count) {
  std::vector<int> dims = axes.empty()
                              ? dimension_range(0, static_cast<int>(std::min<std::size_t>(count, rank)))
                              : dimensions(axes, rank);
  if (dims.size() != count) reject("it has {} entries for {} axes", count, dims.size());
  return dims;
}

Tensor slice_of(const Call& call) {
  Tensor x = call.input(0);
  const Shape starts = slice_bounds(call, "starts", 1);
  const Shape ends = slice_bounds(call, "ends", 2);
  const Shape steps =
      call.opset >= 10 && call.has(4) ? slice_bounds(call, "steps", 4) : Shape(starts.size(), 1);
  if (ends.size() != starts.size() || steps.size() != starts.size())
    reject("its starts, ends and steps differ in number");
  const std::vector<int> dims = listed_dimensions(call.list("axes", 3, 10), x.rank(), starts.size());
  for (std::size_t i = 0; i < dims.size(); ++i)
    x = slice_dimension(call.assume, x, dims[i], starts[i], ends[i], call.assume.fix(steps[i]));
  return x;
}

Shape split_sizes(const Call& call, const Index& total) {
  if (call.opset >= 13 && call.has(1)) return call.sizes(1);
  if (const std::vector<int64_t> given = call.integers("split"); !given.empty())
    return {given.begin(), given.end()};
  const int64_t count = positive(call, "num_outputs", call.output_count());
  if (count != call.output_count())
    reject("it has {} outputs, and num_outputs is {}", call.output_count(), count);
  Shape sizes(count, call.assume.equal(total % count, 0) ? total / count : ceil_div(total, Index(count)));
  if (!call.assume.equal(total % count, 0)) sizes.back() = total - (sizes[0] * (count - 1));
  return sizes;
}

Tensors split(const Call& call) {
  const Tensor x = call.input(0);
  const int dim = axis_of(call, x, 0);
  const Shape sizes = split_sizes(call, x.size(dim));
  Tensors parts;
  Index start = 0;
  for (const Index& size : sizes) {
    if (!call.assume.at_least(size, 0)) break;
    parts.push_back(slice(x, dim, start, size));
    start += size;
  }
  if (parts.size() != sizes.size() || parts.size() != call.output_count() ||
      !call.assume.equal(start, x.size(dim)))
    reject("cannot split {} into {} outputs of sizes {}", to_string(x.type()), call.output_count(),
           to_string(sizes));
  return parts;
}

Tensor concatenation(const Call& call) {
  const Tensors parts = call.inputs();
  common_element(parts);
  const int dim = dimension(call.integer("axis"), parts[0].rank());
  Tensors kept;
  for (const Tensor& part : parts) {
    Shape shape = parts[0].shape();
    shape[dim] = part.size(dimension(dim, part.rank()));
    const Tensor conformed = conform(call, part, shape);
    if (shape[dim] != 0) kept.push_back(conformed);
  }
  if (kept.empty()) return parts[0];
  return kept.size() == 1 ? kept[0] : concatenate(kept, dim);
}

/// Removes what negative amounts ask for, so that padding repeats only what is left, and makes them zero.
Tensor cropped(const Call& call, const Tensor& x, int dim, Index& before, Index& after) {
  const Index start = call.assume.max(0, 0 - before);
  const Index size = x.size(dim) - start - call.assume.max(0, 0 - after);
  before = call.assume.max(before, 0);
  after = call.assume.max(after, 0);
  if (!call.assume.at_least(size, 0))
    reject("its pads remove more than axis {} of {} has", dim, to_string(x.type()));
  return size == x.size(dim) ? x : slice(x, dim, start, size);
}

Tensor padded(const Call& call) {
  Tensor x = call.input(0);
  const std::vector<int64_t> listed = call.integers("pads");
  const Shape amounts = call.opset < 11 ? Shape(listed.begin(), listed.end()) : call.sizes(1);
  const std::vector<int> dims =
      call.has(3) ? dimensions(call.integers(3), x.rank()) : dimension_range(0, x.rank());
  if (amounts.size() != 2 * dims.size()) reject("it has {} pads for {} axes", amounts.size(), dims.size());
  const auto mode = call.choice<PadMode>("mode", {{"constant", PadMode::constant},
                                                  {"reflect", PadMode::reflect},
                                                  {"edge", PadMode::edge},
                                                  {"wrap", PadMode::wrap}});
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (std::size_t i = 0; i < dims.size(); ++i) {
    before[dims[i]] = amounts[i];
    after[dims[i]] = amounts[dims.size() + i];
    if (mode != PadMode::constant) x = cropped(call, x, dims[i], before[dims[i]], after[dims[i]]);
  }
  Tensor value =
      call.has(2) && product(call.input(2).shape()) != 0 ? as_scalar(call, call.input(2)) : Tensor();
  if (call.opset < 11) value = full(call.graph, {}, Scalar::constant(call.real("value", 0), x.element()));
  common_element({x, value});
  if (value && call.constant(value).value_or(1).is_constant(0)) value = {};
  return pad(x, before, after, mode, value);
}

Tensor center_crop_pad(const Call& call) {
  Tensor x = call.input(0);
  const Shape sizes = call.shape(1);
  const std::vector<int> dims = listed_dimensions(call.integers("axes"), x.rank(), sizes.size());
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const Index excess = x.size(dims[i]) - sizes[i];
    x = slice(x, dims[i], call.assume.at_least(excess, 0) ? excess / 2 : 0 - ((0 - excess) / 2), sizes[i]);
  }
  return x;
}

Tensor triangular_part(const Call& call) {
  const Triangle side = call.flag("upper", true) ? Triangle::upper : Triangle::lower;
  if (!call.has(1)) return triangle(call.input(0), side);
  const Tensor offset = as_scalar(call, call.input(1));
  const KnownTensor* known = call.known(offset);
  const std::optional<Index> size = known != nullptr ? as_size(known->elements[0]) : std::nullopt;
  return size ? triangle(call.input(0), side, *size) : triangle(call.input(0), side, offset);
}

}  // namespace

OperatorRows slicing_rows() {
  return {
      {"Slice", 1, slice_of},
      {"Split", 2, split},
      {"Concat", 4, concatenation},
      {"Pad", 2, padded},
      {"CenterCropPad", 18, center_crop_pad},
      {"Trilu", 14, triangular_part},
  };
}

}  // namespace vitrail::onnx
