#include <cmath>

#include "onnx/operators/operands.h"
#include "ops/views.h"

// Operators that read no data: constants, ranges, and those that pass on values made elsewhere.

namespace vitrail::onnx {
namespace {

Scalar only_element(const HostTensor& tensor) {
  if (tensor.size() != 1) reject("its value must have one element, and has {}", tensor.size());
  return KnownTensor::from(ExactTensor::from(tensor)).elements[0];
}

HostTensor stored_value(const Attribute& attribute) {
  if (!attribute.tensor) reject("its attribute \"{}\" must be a tensor", attribute.name);
  return attribute.tensor->load();
}

template <class Stored, class Given>
HostTensor listed(DType type, const std::vector<Given>& values) {
  HostTensor tensor(type, {std::ssize(values)});
  std::ranges::copy(values, tensor.elements<Stored>().begin());
  return tensor;
}

HostTensor constant_value(const Call& call) {
  for (const char* name : {"value", "sparse_value"}) {
    if (call.has(name)) return stored_value(call.attribute(name));
  }
  for (const char* name : {"value_float", "value_floats"}) {
    if (call.has(name)) return listed<float>(DType::f32, call.attribute(name).reals);
  }
  for (const char* name : {"value_int", "value_ints"}) {
    if (call.has(name)) return listed<int64_t>(DType::i64, call.attribute(name).integers);
  }
  reject("it has no value, or one of the unsupported type string");
}

Tensor constant(const Call& call) {
  const HostTensor value = constant_value(call);
  if (call.has("value_float") || call.has("value_int")) return full(call.graph, {}, only_element(value));
  const Shape shape(value.shape().begin(), value.shape().end());
  check_shape(shape, call.assume);
  return value.size() == 1 ? full(call.graph, shape, only_element(value))
                           : add_constant(call.graph, call.graph.label(), value);
}

Tensor constant_of_shape(const Call& call) {
  const Scalar value = call.has("value") ? only_element(stored_value(call.attribute("value")))
                                         : Scalar::constant(0, DType::f32);
  return full(call.graph, call.shape(0), value);
}

Tensor eye_like(const Call& call) {
  const Tensor x = call.input(0, 2);
  const DType type = call.element("dtype", x.element());
  return compute(call.graph, x.shape(), [&](const Axes& i) {
    return cast(equal(Scalar::index(i[1] - i[0]), Scalar::index(call.integer("k", 0))), type);
  });
}

Index range_length(const Call& call) {
  const auto is_whole = [&](int position) {
    return std::ranges::all_of(call.elements(position),
                               [](const Scalar& x) { return as_size(x).has_value(); });
  };
  const double step = call.real(2);
  if (step == 0) reject("its step is 0");
  if (is_whole(0) && is_whole(1) && is_whole(2)) {
    const Index distance = step > 0 ? call.size(1) - call.size(0) : call.size(0) - call.size(1);
    return ceil_div(call.assume.max(distance, 0), Index(std::abs(call.integer(2))));
  }
  const double length = std::ceil((call.real(1) - call.real(0)) / step);
  if (!(length < static_cast<double>(largest_size))) reject("its length {} overflows", length);
  return static_cast<int64_t>(std::max(length, 0.0));
}

Tensor range(const Call& call) {
  const DType type = common_element(
      {as_scalar(call, call.input(0)), as_scalar(call, call.input(1)), as_scalar(call, call.input(2))});
  const Index length = range_length(call);
  return iota(call.graph, length, type, call.elements(0)[0], call.elements(2)[0]);
}

Tensors known_branch(const Call& call) {
  return call.import_body(call.real(0) != 0 ? "then_branch" : "else_branch");
}

Tensor identity(const Call& call) { return call.input(0); }

Tensor is_present(const Call& call) {
  return full(call.graph, {}, Scalar::constant(call.has(0) ? 1 : 0, DType::boolean));
}

}  // namespace

OperatorRows source_rows() {
  return {
      {"Constant", 1, constant},
      {"ConstantOfShape", 9, constant_of_shape},
      {"EyeLike", 9, eye_like},
      {"Range", 11, range},
      {"Identity", 1, identity},
      {"If", 1, known_branch},
      {"OptionalGetElement", 15, identity},
      {"OptionalHasElement", 15, is_present},
  };
}

}  // namespace vitrail::onnx
