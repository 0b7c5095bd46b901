#include "onnx/flat_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "onnx/operators/table.h"
#include "support/error.h"

namespace vitrail::onnx {
namespace {

constexpr int deepest_scope = 100;
/// A few functions that call each other can stand for any number of nodes.
constexpr int64_t most_parts = int64_t{1} << 21U;
/// Names grow with each level of calls, so a long one is left out of those inside it.
constexpr std::size_t longest_prefix = 200;

/// The attributes that hold the number of an element type.
constexpr std::array<std::string_view, 5> type_attributes{"to", "dtype", "output_dtype", "output_datatype",
                                                          "output_type"};

struct Scope {
  const Scope* outer = nullptr;
  const Opsets* opsets = nullptr;
  const Attributes* arguments = nullptr;  ///< Of the call whose function this is, or lies in.
  std::string prefix;
  int depth = 0;
  std::unordered_map<std::string, Slot> slots;
};

std::optional<Slot> find_slot(const Scope& innermost, const std::string& name) {
  for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
    if (const auto found = scope->slots.find(name); found != scope->slots.end()) return found->second;
  }
  return std::nullopt;
}

std::string qualified(const OperatorName& op) {
  return op.domain.empty() ? op.type : op.domain + "." + op.type;
}

/// A node without a name is known by its first result.
std::string name_of(const NodeProto& node, const Scope& scope) {
  const auto output = std::ranges::find_if_not(node.outputs, &std::string::empty);
  if (!node.name.empty()) return scope.prefix + node.name;
  return scope.prefix + (output != node.outputs.end() ? *output : node.op.type);
}

/// A reference to an attribute that the call lacks leaves the node without one.
Attributes resolve_attributes(const NodeProto& node, const Scope& scope) {
  Attributes resolved;
  for (const auto& [name, attribute] : node.attributes) {
    if (attribute->reference.empty()) {
      resolved[name] = attribute;
    } else if (scope.arguments != nullptr && scope.arguments->contains(attribute->reference)) {
      resolved[name] = scope.arguments->at(attribute->reference);
    }
  }
  return resolved;
}

class Flattener {
 public:
  explicit Flattener(const ModelProto& model) : model_(model) {}

  FlatGraph run() && {
    Scope scope{.opsets = &model_.opsets};
    flat_.body = body(model_.graph, scope);
    reject_unsupported();
    for (const ValueInfo& input : model_.graph.inputs) {
      const Slot slot = scope.slots.at(input.port.name);
      const auto stored = flat_.initializers.find(slot);
      Port port = input.port;
      if (stored != flat_.initializers.end()) port.element = element_type(stored->second.code);
      if (!port.element) reject("input \"{}\" has no element type", port.name);
      flat_.input_slots[port.name] = slot;
      (stored == flat_.initializers.end() ? flat_.inputs : flat_.defaulted_inputs).push_back(std::move(port));
    }
    for (const ValueInfo& output : model_.graph.outputs) flat_.outputs.push_back(output.port);
    if (flat_.outputs.empty()) reject("the graph has no outputs");
    return std::move(flat_);
  }

 private:
  void count(std::size_t parts) {
    parts_ += static_cast<int64_t>(parts);
    if (parts_ > most_parts)
      reject("the model has over {} nodes and edges once its functions are inlined", most_parts);
  }

  Slot define(Scope& scope, const std::string& name) {
    if (!scope.slots.emplace(name, flat_.slot_count).second)
      reject("the value \"{}\" is defined twice", name);
    return flat_.slot_count++;
  }

  void note_type(int64_t code) {
    if (!element_type(code)) unsupported_types_.insert(element_type_name(code));
  }

  void note_type(const ValueInfo& info) {
    if (!info.unsupported.empty()) unsupported_types_.insert(info.unsupported);
  }

  void reject_unsupported() const {
    std::vector<std::string> lists;
    if (!unsupported_operators_.empty())
      lists.push_back(fmt::format("unsupported operators: {}", fmt::join(unsupported_operators_, ", ")));
    if (!unsupported_types_.empty())
      lists.push_back(fmt::format("unsupported types: {}", fmt::join(unsupported_types_, ", ")));
    if (!lists.empty()) reject("{}", fmt::join(lists, "; "));
  }

  Body body(const GraphProto& graph, Scope& scope) {
    count(graph.inputs.size() + graph.initializers.size() + graph.outputs.size());
    Body body;
    for (const ValueInfo& input : graph.inputs) {
      note_type(input);
      body.inputs.push_back(define(scope, input.port.name));
    }
    for (const StoredTensor& tensor : graph.initializers) {
      note_type(tensor.code);
      const Slot slot =
          scope.slots.contains(tensor.name) ? scope.slots[tensor.name] : define(scope, tensor.name);
      if (!flat_.initializers.emplace(slot, tensor).second)
        reject("the value \"{}\" is defined twice", tensor.name);
    }
    add_nodes(graph.nodes, scope, body.nodes);
    for (const ValueInfo& output : graph.outputs) {
      note_type(output);
      const std::optional<Slot> slot = find_slot(scope, output.port.name);
      if (!slot) reject("nothing defines the output \"{}\"", output.port.name);
      body.outputs.push_back(*slot);
    }
    sort_nodes(body.nodes);
    return body;
  }

  void add_nodes(const std::vector<NodeProto>& nodes, Scope& scope, std::vector<FlatNode>& flat) {
    if (scope.depth > deepest_scope)
      reject("functions and graphs are nested more than {} deep", deepest_scope);
    for (const NodeProto& node : nodes) {
      count(1 + node.inputs.size() + node.outputs.size() + node.attributes.size());
      for (const std::string& output : node.outputs) {
        if (!output.empty()) define(scope, output);
      }
    }
    for (const NodeProto& node : nodes) {
      FlatNode resolved{.name = name_of(node, scope), .attributes = resolve_attributes(node, scope)};
      for (const std::string& input : node.inputs) {
        const std::optional<Slot> slot = input.empty() ? absent : find_slot(scope, input);
        if (!slot)
          reject(R"(node "{}" ({}) reads "{}", which nothing defines)", resolved.name, node.op.type, input);
        resolved.inputs.push_back(*slot);
      }
      for (const std::string& output : node.outputs)
        resolved.outputs.push_back(output.empty() ? absent : scope.slots.at(output));
      if (const auto function = model_.functions.find(node.op); function != model_.functions.end()) {
        inline_call(std::move(resolved), function->second, scope, flat);
      } else {
        add_operator(std::move(resolved), node.op, scope, flat);
      }
    }
  }

  void add_operator(FlatNode node, const OperatorName& op, const Scope& scope, std::vector<FlatNode>& flat) {
    const auto opset = scope.opsets->find(op.domain);
    node.op = find_operator(qualified(op));
    if (node.op == nullptr) {
      unsupported_operators_.insert(qualified(op));
    } else if (opset == scope.opsets->end()) {
      reject("{} is of a domain whose opset the model does not name", describe(node));
    } else if (opset->second < node.op->since || opset->second > newest_opset) {
      unsupported_operators_.insert(fmt::format("{} in opset {}", qualified(op), opset->second));
    } else {
      node.opset = static_cast<int>(opset->second);
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute->tensor) note_type(attribute->tensor->code);
      if (node.op != nullptr && std::ranges::count(type_attributes, name) > 0) {
        for (const int64_t code : attribute->integers) note_type(code != 0 ? code : 1);
      }
      if (!attribute->graph) continue;
      Scope inner{&scope, scope.opsets, scope.arguments, scope.prefix, scope.depth + 1};
      node.bodies.emplace_back(body(*attribute->graph, inner)).name = name;
    }
    std::erase_if(node.attributes, [](const auto& entry) { return entry.second->graph != nullptr; });
    if (node.op != nullptr) flat.push_back(std::move(node));
  }

  void inline_call(FlatNode call, const FunctionProto& function, const Scope& caller,
                   std::vector<FlatNode>& flat) {
    if (!active_.insert(&function).second)
      reject("node \"{}\" calls a function that is recursive", call.name);
    if (call.inputs.size() > function.inputs.size() || call.outputs.size() > function.outputs.size())
      reject("node \"{}\" has more inputs or outputs than its function", call.name);
    count(function.inputs.size() + function.defaults.size() + function.opsets.size() + caller.opsets->size());
    call.attributes.insert(function.defaults.begin(), function.defaults.end());
    call.inputs.resize(function.inputs.size(), absent);
    Opsets opsets = function.opsets;
    opsets.insert(caller.opsets->begin(), caller.opsets->end());
    const std::string prefix = call.name.size() < longest_prefix ? call.name + "/" : caller.prefix;
    Scope scope{nullptr, &opsets, &call.attributes, prefix, caller.depth + 1};
    for (std::size_t i = 0; i < call.inputs.size(); ++i) scope.slots[function.inputs[i]] = call.inputs[i];
    add_nodes(function.nodes, scope, flat);
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      const std::optional<Slot> result = find_slot(scope, function.outputs[i]);
      if (!result) reject(R"(node "{}": its function does not define "{}")", call.name, function.outputs[i]);
      if (call.outputs[i] != absent)
        flat.push_back({call.name, find_operator("Identity"), newest_opset, {*result}, {call.outputs[i]}});
    }
    active_.erase(&function);
  }

  const ModelProto& model_;
  FlatGraph flat_;
  int64_t parts_ = 0;
  std::set<const FunctionProto*> active_;
  std::set<std::string> unsupported_operators_;
  std::set<std::string> unsupported_types_;
};

}  // namespace

std::string describe(const FlatNode& node) {
  return fmt::format("node \"{}\" ({})", node.name, node.op->name);
}

FlatGraph flatten(const ModelProto& model) { return Flattener(model).run(); }

}  // namespace vitrail::onnx
