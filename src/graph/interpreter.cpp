#include "graph/interpreter.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "graph/external.h"
#include "graph/rewrite.h"
#include "graph/signature.h"
#include "graph/transform.h"
#include "support/error.h"

namespace vitrail {
namespace {

using Values = std::vector<ExactTensor>;

int64_t volume(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

/// Evaluates a list of expressions, each shared part once.
class Evaluator {
 public:
  Evaluator(const std::vector<Scalar>& roots, const Values& values)
      : parts_(subexpressions(roots)), values_(values) {
    std::unordered_map<Digest, int> slots;
    for (const Scalar& part : parts_) {
      std::vector<int>& operands = operand_slots_.emplace_back();
      for (const Scalar& operand : part.operands()) operands.push_back(slots.at(operand.digest()));
      slots.emplace(part.digest(), static_cast<int>(slots.size()));
    }
    for (const Scalar& root : roots) root_slots_.push_back(slots.at(root.digest()));
    numbers_.resize(parts_.size());
  }

  /// `results` may overlap `arguments`.
  void run(const Bindings& bindings, std::span<const Number> arguments, std::span<Number> results) {
    for (std::size_t slot = 0; slot < parts_.size(); ++slot)
      numbers_[slot] = evaluate_part(slot, bindings, arguments);
    for (std::size_t root = 0; root < root_slots_.size(); ++root) results[root] = numbers_[root_slots_[root]];
  }

 private:
  Number evaluate_part(std::size_t slot, const Bindings& bindings, std::span<const Number> arguments) const {
    const Scalar& x = parts_[slot];
    const std::vector<int>& operands = operand_slots_[slot];
    switch (x.op()) {
      case Op::constant: return Number::of(x);
      case Op::index: return {.integer = evaluate(x.index(), bindings)};
      case Op::inside: return {.integer = evaluate(x.index(), bindings) >= 0 ? 1 : 0};
      case Op::argument: return arguments[x.position()];
      case Op::load: return load(x.access(), operands, bindings);
      case Op::cast: return convert(numbers_[operands[0]], x.operand(0).type(), x.type());
      case Op::bitcast: return reinterpret(numbers_[operands[0]], x.operand(0).type(), x.type());
      case Op::select: return numbers_[operands[numbers_[operands[0]].integer != 0 ? 1 : 2]];
      default:
        return apply_op(x.op(), x.operand(0).type(), numbers_[operands.front()], numbers_[operands.back()]);
    }
  }

  Number load(const Access& access, const std::vector<int>& lookups, const Bindings& bindings) const {
    for (const Index& condition : access.valid) {
      if (evaluate(condition, bindings) < 0) return {};
    }
    const ExactTensor& tensor = values_[access.value];
    int64_t offset = 0;
    for (int dim = 0; dim < tensor.shape.size(); ++dim) {
      int64_t index = evaluate(access.indices[dim], bindings);
      const auto lookup = std::ranges::find(access.lookups, dim);
      const bool gathers = lookup != access.lookups.end();
      if (gathers) index += numbers_[lookups[lookup - access.lookups.begin()]].integer;
      if (index < 0 || index >= tensor.shape[dim]) {
        if (gathers) return {};
        internal_error("index {} is outside dimension {} of %{}, of size {}", index, dim, access.value,
                       tensor.shape[dim]);
      }
      offset = (offset * tensor.shape[dim]) + index;
    }
    return tensor.elements[offset];
  }

  std::vector<Scalar> parts_;
  const Values& values_;
  std::vector<std::vector<int>> operand_slots_;
  std::vector<int> root_slots_;
  std::vector<Number> numbers_;
};

/// Moves to the next point in row-major order, and wraps to zero after the last.
void advance(std::span<int64_t> point, std::span<const int64_t> extents) {
  for (std::size_t axis = point.size(); axis-- > 0;) {
    if (++point[axis] < extents[axis]) return;
    point[axis] = 0;
  }
}

void run_compute(const Compute& compute, std::span<const int64_t> sizes, const Node& node, Values& values) {
  const std::vector<int64_t> extents = evaluate(compute.extents, {.symbols = sizes});
  const auto parallel = std::span(extents).first(compute.rank);
  const auto reduced = std::span(extents).subspan(compute.rank);
  const std::size_t count = compute.terms.size();
  for (std::size_t i = 0; i < count; ++i) {
    values[node.results[i]] = {compute.terms[i].type(), {parallel.begin(), parallel.end()}, {}};
  }
  const Combiner combiner = compute.combiner.value_or(Combiner{});
  Evaluator terms(compute.terms, values);
  Evaluator identity(combiner.identity, values);
  Evaluator combine(combiner.combine, values);

  std::vector<int64_t> point(extents.size());
  const Bindings bindings{.symbols = sizes, .axes = point};
  std::vector<Number> tuples(2 * count);
  for (int64_t element = volume(parallel); element > 0; --element) {
    (compute.combiner ? identity : terms).run(bindings, {}, tuples);
    for (int64_t term = compute.combiner ? volume(reduced) : 0; term > 0; --term) {
      terms.run(bindings, {}, std::span(tuples).subspan(count));
      combine.run(bindings, tuples, tuples);
      advance(std::span(point).subspan(compute.rank), reduced);
    }
    for (std::size_t i = 0; i < count; ++i) values[node.results[i]].elements.push_back(tuples[i]);
    advance(std::span(point).first(compute.rank), parallel);
  }
}

Number combined(Op op, DType type, Number a, Number b) {
  const DType wide = arithmetic_type(type);
  return convert(apply_op(op, wide, convert(a, type, wide), convert(b, type, wide)), wide, type);
}

ExactTensor run_scan(const Scan& scan, const Values& values) {
  ExactTensor result = values[scan.operand];
  const int64_t stride = volume(std::span(result.shape).subspan(scan.dim + 1));
  for (int64_t i = 0; i < result.elements.size(); ++i) {
    if (i / stride % result.shape[scan.dim] == 0) continue;
    result.elements[i] = combined(scan.combine, result.type, result.elements[i - stride], result.elements[i]);
  }
  return result;
}

ExactTensor run_sort(const Sort& sort, std::span<const int64_t> sizes, const Values& values) {
  const ExactTensor& keys = values[sort.keys];
  ExactTensor result{DType::i64, keys.shape, {}};
  result.shape.back() = evaluate(sort.count, {.symbols = sizes});
  std::vector<int64_t> order(keys.shape.back());
  for (std::size_t first = 0; first < keys.elements.size(); first += order.size()) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys.elements[first + i].integer; });
    for (int64_t i = 0; i < result.shape.back(); ++i) result.elements.push_back({.integer = order.at(i)});
  }
  return result;
}

ExactTensor run_scatter(const Scatter& scatter, const Values& values) {
  ExactTensor result = values[scatter.base];
  const int64_t row_size = volume(std::span(result.shape).subspan(1));
  const Number* update = values[scatter.updates].elements.data();
  for (const Number& row : values[scatter.rows].elements) {
    for (int64_t column = 0; column < row_size && row.integer >= 0 && row.integer < result.shape[0];
         ++column) {
      Number& element = result.elements[(row.integer * row_size) + column];
      element =
          scatter.combine ? combined(*scatter.combine, result.type, element, update[column]) : update[column];
    }
    update += row_size;
  }
  return result;
}

bool is_past_double(DType type) { return type == DType::i64 || type == DType::u64; }

HostTensor rounded_to_host(const ExactTensor& exact) {
  HostTensor tensor(exact.type, exact.shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (is_past_double(exact.type)) {
      tensor.elements<int64_t>()[i] = exact.elements[i].integer;
    } else {
      tensor.set(i, exact.get(i));
    }
  }
  return tensor;
}

ExactTensor run_external(const External& external, std::span<const int64_t> sizes, const Values& values) {
  std::vector<HostTensor> operands;
  for (const ValueId operand : external.operands) operands.push_back(rounded_to_host(values[operand]));
  const HostTensor result(external.result.element, evaluate(external.result.shape, {.symbols = sizes}));
  ExternalHandler::dispatch(values[external.handler].elements[0].integer, operands, result);
  return ExactTensor::from(result);
}

}  // namespace

ExactTensor ExactTensor::from(const HostTensor& tensor) {
  ExactTensor exact{tensor.type(), tensor.shape(), {}};
  for (int64_t i = 0; i < tensor.size(); ++i) {
    exact.elements.push_back(is_past_double(tensor.type()) ? Number{.integer = tensor.elements<int64_t>()[i]}
                                                           : Number::from(tensor.get(i), tensor.type()));
  }
  return exact;
}

std::vector<ExactTensor> interpret(const Graph& graph, std::span<const HostTensor> arguments) {
  const std::vector<int64_t> sizes = bind_sizes(signature_of(graph), arguments);
  Values inputs;
  auto argument = arguments.begin();
  for (int position = 0; position < graph.inputs().size(); ++position) {
    const std::optional<HostTensor>& constant = graph.input(position).constant;
    inputs.push_back(ExactTensor::from(constant ? *constant : *argument++));
  }
  return interpret(graph, inputs, sizes);
}

std::vector<ExactTensor> interpret(const Graph& graph, std::span<const ExactTensor> inputs,
                                   std::span<const int64_t> sizes) {
  const Graph lowered = lower(graph);
  Values values(lowered.value_count());
  for (std::size_t position = 0; position < inputs.size(); ++position)
    values[lowered.inputs()[position]] = inputs[position];
  for (const Node& node : lowered.nodes()) {
    if (const auto* compute = std::get_if<Compute>(&node.operation))
      run_compute(*compute, sizes, node, values);
    if (const auto* scatter = std::get_if<Scatter>(&node.operation))
      values[node.results[0]] = run_scatter(*scatter, values);
    if (const auto* scan = std::get_if<Scan>(&node.operation))
      values[node.results[0]] = run_scan(*scan, values);
    if (const auto* sort = std::get_if<Sort>(&node.operation))
      values[node.results[0]] = run_sort(*sort, sizes, values);
    if (const auto* external = std::get_if<External>(&node.operation))
      values[node.results[0]] = run_external(*external, sizes, values);
  }
  Values outputs;
  for (const Output& output : lowered.outputs()) {
    if (output.failure.empty()) {
      outputs.push_back(values[output.value]);
    } else if (values[output.value].get(0) != 0) {
      reject("{}", output.failure);
    }
  }
  return outputs;
}

}  // namespace vitrail
