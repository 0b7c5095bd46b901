#include "onnx/call.h"

#include <fmt/format.h>

#include "graph/print.h"
#include "graph/signature.h"
#include "onnx/operators/table.h"

namespace vitrail::onnx {
namespace {

template <class T>
T only(const std::vector<T>& values, int position) {
  if (values.size() != 1) reject("its input {} must have one element, and has {}", position, values.size());
  return values[0];
}

template <class T>
T only(const std::vector<T>& values, std::string_view name, std::string_view kind) {
  if (values.size() != 1) reject("its attribute \"{}\" must be {}", name, kind);
  return values[0];
}

}  // namespace

Tensor Call::input(int position) const {
  if (!has(position)) reject("its input {} is missing", position);
  return inputs_[position];
}

Tensor Call::input(int position, int rank) const {
  const Tensor x = input(position);
  if (x.rank() != rank)
    reject("its input {} must have rank {}, and is {}", position, rank, to_string(x.type()));
  return x;
}

Tensors Call::inputs() const {
  Tensors all{input(0)};
  while (all.size() < inputs_.size()) all.push_back(input(static_cast<int>(all.size())));
  return all;
}

const std::vector<Scalar>& Call::elements(int position) const {
  return session_.folder.require(input(position)).elements;
}

Shape Call::sizes(int position) const {
  Shape sizes;
  for (const Scalar& element : elements(position)) {
    const std::optional<Index> size = as_size(element);
    if (!size)
      reject("its input {} holds {}, which overflows a size or is no whole number", position,
             fixed(element, assume).value());
    sizes.push_back(*size);
  }
  return sizes;
}

Index Call::size(int position) const { return only(sizes(position), position); }

Shape Call::shape(int position) const {
  Shape shape = sizes(position);
  check_shape(shape, assume);
  for (const Index& size : shape) assume.at_least(size, 0);
  return shape;
}

std::vector<int64_t> Call::integers(int position) const {
  std::vector<int64_t> values;
  for (const Index& size : sizes(position)) values.push_back(assume.fix(size));
  return values;
}

std::vector<double> Call::reals(int position) const {
  std::vector<double> values;
  for (const Scalar& element : elements(position)) values.push_back(fixed(element, assume).value());
  return values;
}

double Call::real(int position) const { return only(reals(position), position); }

std::optional<Scalar> Call::constant(const Tensor& value) const {
  const KnownTensor* tensor = product(value.shape()) == 1 ? known(value) : nullptr;
  if (tensor == nullptr || tensor->elements[0].op() != Op::constant) return std::nullopt;
  return tensor->elements[0];
}

const Call* Call::producer(const Tensor& value, std::string_view op) const {
  const auto found = session_.producers.find(value.id());
  return found != session_.producers.end() && found->second.node_.op->name == op ? &found->second : nullptr;
}

const Attribute& Call::attribute(std::string_view name) const {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) reject("its attribute \"{}\" is missing", name);
  return *found->second;
}

int64_t Call::integer(std::string_view name) const {
  attribute(name);
  return only(integers(name), name, "an integer");
}

std::vector<int64_t> Call::integers(std::string_view name) const {
  if (!has(name)) return {};
  const std::vector<int64_t>& values = attribute(name).integers;
  for (const int64_t value : values) {
    if (!std::in_range<std::int32_t>(value))
      reject("its attribute \"{}\" holds {}, which overflows", name, value);
  }
  return values;
}

double Call::real(std::string_view name, double fallback) const {
  return has(name) ? only(attribute(name).reals, name, "a float") : fallback;
}

std::string Call::text(std::string_view name) const {
  return only(attribute(name).strings, name, "a string");
}

DType Call::element(std::string_view name, std::optional<DType> fallback) const {
  if (fallback && integer(name, 0) == 0) return *fallback;
  const std::optional<DType> type = element_type(integer(name));
  if (!type)
    reject("its attribute \"{}\" is the unsupported type {}", name, element_type_name(integer(name)));
  return *type;
}

std::vector<int64_t> Call::list(std::string_view name, int position, int since) const {
  if (opset < since) return integers(name);
  if (has(name)) reject("\"{}\" is an input from opset {}, and no longer an attribute", name, since);
  return has(position) ? integers(position) : std::vector<int64_t>();
}

bool Call::has_body(std::string_view name) const {
  return std::ranges::count(node_.bodies, name, &Body::name) > 0;
}

Tensors Call::import_body(std::string_view name, const Tensors& arguments) const {
  for (const Body& body : node_.bodies) {
    if (body.name != name) continue;
    if (body.inputs.size() != arguments.size())
      reject("its graph \"{}\" must take {} inputs", name, arguments.size());
    const std::string label = graph.label();
    Tensors results = session_.import_body(body, arguments);
    graph.set_label(label);
    return results;
  }
  reject("its graph \"{}\" is missing", name);
}

void check_shape(const Shape& shape, const Assumptions& assume) {
  if (shape.size() > max_axes)
    reject("a tensor may have at most {} dimensions, and this has {}", max_axes, shape.size());
  int64_t elements = 1;  // An empty tensor's strides must not overflow either.
  const std::vector<int64_t> sizes = evaluate(shape, {.symbols = assume.example_sizes()});
  for (const int64_t size : sizes) {
    if (size < 0) reject("the shape [{}] has a negative size", fmt::join(sizes, ", "));
    if (size >= largest_size / elements)
      reject("the size of the shape [{}] overflows", fmt::join(sizes, ", "));
    elements *= std::max<int64_t>(size, 1);
  }
}

}  // namespace vitrail::onnx
