#include "graph/print.h"

#include <fmt/format.h>

#include <unordered_map>

#include "graph/operator.h"
#include "graph/rewrite.h"

namespace vitrail {
namespace {

std::string load_text(const Access& access, const std::vector<std::string>& lookups) {
  std::vector<std::string> indices;
  for (const Index& index : access.indices) indices.push_back(to_string(index));
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    std::string& index = indices[access.lookups[i]];
    index = index == "0" ? lookups[i] : fmt::format("{} + {}", index, lookups[i]);
  }
  std::string text = fmt::format("%{}[{}", access.value, fmt::join(indices, ", "));
  for (const Index& condition : access.valid) text += fmt::format(" if {} >= 0", to_string(condition));
  return text + "]";
}

std::string expression_text(const Scalar& x, const std::vector<std::string>& operands) {
  switch (x.op()) {
    case Op::constant:
      if (x.type() == DType::u64) return fmt::format("{}u64", static_cast<std::uint64_t>(x.integer_value()));
      if (x.type() == DType::i64) return fmt::format("{}i64", x.integer_value());
      return x.type() == DType::f32 ? fmt::format("{}", x.value())
                                    : fmt::format("{}{}", x.value(), name_of(x.type()));
    case Op::index: return fmt::format("index({})", to_string(x.index()));
    case Op::inside: return fmt::format("({} >= 0)", to_string(x.index()));
    case Op::argument: return fmt::format("${}:{}", x.position(), name_of(x.type()));
    case Op::load: return load_text(x.access(), operands);
    case Op::cast: return fmt::format("{}({})", name_of(x.type()), operands[0]);
    case Op::bitcast: return fmt::format("bitcast_{}({})", name_of(x.type()), operands[0]);
    case Op::add: return fmt::format("({} + {})", operands[0], operands[1]);
    case Op::subtract: return fmt::format("({} - {})", operands[0], operands[1]);
    case Op::multiply: return fmt::format("({} * {})", operands[0], operands[1]);
    case Op::divide: return fmt::format("({} / {})", operands[0], operands[1]);
    default: return fmt::format("{}({})", name_of(x.op()), fmt::join(operands, ", "));
  }
}

std::string list_text(const std::vector<Scalar>& scalars) {
  std::vector<std::string> parts;
  for (const Scalar& scalar : scalars) parts.push_back(to_string(scalar));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string operation_text(const Operation& operation) {
  if (const auto* input = std::get_if<Input>(&operation)) {
    return fmt::format("{} \"{}\"", input->constant ? "constant" : "input", input->name);
  }
  if (const auto* scatter = std::get_if<Scatter>(&operation)) {
    return fmt::format("scatter_{}(%{}, %{}, %{})", scatter->combine ? name_of(*scatter->combine) : "replace",
                       scatter->base, scatter->rows, scatter->updates);
  }
  if (const auto* scan = std::get_if<Scan>(&operation))
    return fmt::format("scan_{}{{dim {}}}(%{})", name_of(scan->combine), scan->dim, scan->operand);
  if (const auto* sort = std::get_if<Sort>(&operation)) return fmt::format("sort(%{})", sort->keys);
  if (const auto* external = std::get_if<External>(&operation))
    return fmt::format("external{{%{}}}(%{})", external->handler, fmt::join(external->operands, ", %"));
  if (const auto* composite = std::get_if<Composite>(&operation)) {
    return fmt::format("{}(%{})", composite->op->describe(), fmt::join(composite->operands, ", %"));
  }
  const auto& compute = std::get<Compute>(operation);
  if (compute.packing) {
    return fmt::format("pack{{panel {}, group {}}} {}", compute.packing->panel, compute.packing->group,
                       list_text(compute.terms));
  }
  if (!compute.combiner) return list_text(compute.terms);
  const std::string combiner = compute.combiner->is_sum()
                                   ? "sum"
                                   : fmt::format("fold{{{} from {}}}", list_text(compute.combiner->combine),
                                                 list_text(compute.combiner->identity));
  return fmt::format("{} over {} of {}", combiner,
                     to_string(std::span(compute.extents).subspan(compute.rank)), list_text(compute.terms));
}

}  // namespace

std::string to_string(const Scalar& scalar) {
  const std::vector<Scalar> parts = subexpressions(scalar);
  std::unordered_map<Digest, int> uses;
  for (const Scalar& part : parts) {
    for (const Scalar& operand : part.operands()) ++uses[operand.digest()];
  }
  std::unordered_map<Digest, std::string> texts;
  std::vector<std::string> shared;
  for (const Scalar& part : parts) {
    std::vector<std::string> operands;
    for (const Scalar& operand : part.operands()) operands.push_back(texts.at(operand.digest()));
    std::string text = expression_text(part, operands);
    if (uses[part.digest()] > 1 && !operands.empty()) {
      shared.push_back(fmt::format("t{} = {}", shared.size(), text));
      text = fmt::format("t{}", shared.size() - 1);
    }
    texts.emplace(part.digest(), std::move(text));
  }
  const std::string& root = texts.at(scalar.digest());
  return shared.empty() ? root : fmt::format("{} where {}", root, fmt::join(shared, ", "));
}

std::string to_string(const TensorType& type) {
  return fmt::format("{}{}", name_of(type.element), to_string(type.shape));
}

std::string to_string(const Graph& graph, const Node& node) {
  std::vector<std::string> results;
  for (const ValueId result : node.results)
    results.push_back(fmt::format("%{}: {}", result, to_string(graph.type(result))));
  return fmt::format("{} = {}{}{}", fmt::join(results, ", "), operation_text(node.operation),
                     node.label.empty() ? "" : "  # ", node.label);
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (std::size_t id = 0; id < graph.symbols().size(); ++id) {
    text += fmt::format("s{} = size \"{}\", typically {}\n", id, graph.symbols()[id].name,
                        graph.symbols()[id].typical);
  }
  for (const Node& node : graph.nodes()) text += to_string(graph, node) + "\n";
  for (const Output& output : graph.outputs()) {
    text += output.overwrites
                ? fmt::format("update %{} with %{}\n", graph.inputs()[*output.overwrites], output.value)
                : fmt::format("{} %{}\n", output.failure.empty() ? "output" : "fail if", output.value);
  }
  return text;
}

}  // namespace vitrail
