#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "ops/patches.h"
#include "ops/views.h"

namespace vitrail::onnx {
namespace {

Tensor shape_of(const Call& call) {
  const Tensor x = call.input(0);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t given = call.has(name) && !call.attribute(name).integers.empty()
                              ? call.attribute(name).integers[0]
                              : fallback;
    return std::clamp<int64_t>(given < 0 ? given + x.rank() : given, 0, x.rank());
  };
  const int64_t start = bound("start", 0);
  const int64_t count = std::max<int64_t>(bound("end", x.rank()) - start, 0);
  return compute(call.graph, {count}, [&](const Axes& i) {
    Scalar size = Scalar::index(0);
    for (int64_t dim = 0; dim < count; ++dim)
      size = select(Scalar::inside(i[0] - dim), Scalar::index(x.shape()[start + dim]), size);
    return size;
  });
}

Tensor element_count(const Call& call) {
  return full(call.graph, {}, Scalar::index(product(call.input(0).shape())));
}

/// Resolves the entries 0 and -1.
Shape target_shape(const Call& call, const Tensor& x) {
  const Shape given = call.sizes(1);
  Shape shape = given;
  std::optional<std::size_t> inferred;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    const bool can_copy = dim < x.rank() && !call.flag("allowzero");
    if ((can_copy && shape[dim] == x.shape()[dim]) || call.assume.at_least(shape[dim], 1)) continue;
    const int64_t code = call.assume.fix(shape[dim]);
    if (code < -1 || (code == -1 && inferred) || (code == 0 && !can_copy && !call.flag("allowzero")))
      reject("cannot reshape {} to {}", to_string(x.shape()), to_string(given));
    if (code == -1) inferred = dim;
    shape[dim] = code == 0 && can_copy ? x.shape()[dim] : -code;
  }
  check_shape(shape, call.assume);
  const Index others = product(shape);
  if (inferred && call.assume.at_least(others, 1)) shape[*inferred] = product(x.shape()) / others;
  if (!call.assume.equal(product(shape), product(x.shape())))
    reject("cannot reshape {} to {}", to_string(x.shape()), to_string(given));
  return shape;
}

Tensor reshape_to(const Call& call) {
  Tensor x = call.input(0);
  const Shape shape = target_shape(call, x);
  if (product(shape) != product(x.shape()))
    x = conform(call, reshape(x, {product(x.shape())}), {product(shape)});
  return reshape(x, shape);
}

Tensor flatten_to_matrix(const Call& call) {
  const Tensor x = call.input(0);
  const int dim = call.integer("axis", 1) == x.rank() ? x.rank() : axis_of(call, x, 1);
  return reshape(x, {product(std::span(x.shape()).first(dim)), product(std::span(x.shape()).subspan(dim))});
}

Tensor squeeze(const Call& call) {
  const Tensor x = call.input(0);
  const std::vector<int> dims = dimensions(call.list("axes", 1, 13), x.rank());
  Shape with_ones = x.shape();
  Shape kept;
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (dims.empty() ? call.assume.equal(x.size(dim), 1) : std::ranges::count(dims, dim) > 0) {
      with_ones[dim] = 1;
    } else {
      kept.push_back(x.size(dim));
    }
  }
  return reshape(conform(call, x, with_ones), kept);
}

Tensor unsqueeze(const Call& call) {
  const Tensor x = call.input(0);
  const std::vector<int64_t> axes = call.list("axes", 1, 13);
  if (axes.size() > max_axes) reject("it has more than {} axes", max_axes);
  std::vector<int> dims = dimensions(axes, x.rank() + static_cast<int>(axes.size()));
  std::ranges::sort(dims);
  Shape shape = x.shape();
  for (const int dim : dims) shape.insert(shape.begin() + dim, 1);
  return reshape(x, shape);
}

Tensor permute(const Call& call) {
  const Tensor x = call.input(0);
  std::vector<int> order = dimension_range(0, x.rank());
  std::ranges::reverse(order);
  return transpose(x, call.has("perm") ? dimensions(call.integers("perm"), x.rank()) : order);
}

Tensor expand(const Call& call) {
  Tensors operands{call.input(0), full(call.graph, call.shape(1), 0)};
  const Shape shape = broadcast(call, operands);
  return broadcast_to(operands[0], shape);
}

Tensor repeat(const Call& call) {
  const Shape repeats = call.shape(1);
  return tile(call.input(0, static_cast<int>(repeats.size())), repeats);
}

BlockOrder block_order(const Call& call) {
  return call.choice<BlockOrder>("mode",
                                 {{"DCR", BlockOrder::block_major}, {"CRD", BlockOrder::channel_major}});
}

/// `x` with a size written as a multiple of `block`.
Tensor in_blocks(const Call& call, const Tensor& x, int dim, int64_t block) {
  return conform(call, x, dim, divided(call, x.size(dim), block) * block);
}

Tensor to_space(const Call& call) {
  const int64_t block = positive(call, "blocksize");
  return depth_to_space(in_blocks(call, call.input(0, 4), 1, block * block), block, block_order(call));
}

Tensor to_depth(const Call& call) {
  const int64_t block = positive(call, "blocksize");
  return space_to_depth(in_blocks(call, in_blocks(call, call.input(0, 4), 2, block), 3, block), block,
                        block_order(call));
}

}  // namespace

OperatorRows shape_rows() {
  return {
      {"Shape", 1, shape_of},        {"Size", 1, element_count},
      {"Reshape", 5, reshape_to},    {"Flatten", 1, flatten_to_matrix},
      {"Squeeze", 1, squeeze},       {"Unsqueeze", 1, unsqueeze},
      {"Transpose", 1, permute},     {"Expand", 8, expand},
      {"Tile", 6, repeat},           {"DepthToSpace", 1, to_space},
      {"SpaceToDepth", 1, to_depth},
  };
}

}  // namespace vitrail::onnx
