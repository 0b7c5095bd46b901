#include "onnx/import.h"

#include "onnx/arguments.h"
#include "onnx/call.h"
#include "onnx/operators/table.h"

namespace vitrail::onnx {
namespace {

/// Runs `action`, and puts `where()` before the message of any error.
template <class Where, class Action>
void in_context(const Where& where, const Action& action) {
  try {
    action();
  } catch (const UserError& error) {
    reject("{}: {}", where(), error.what());
  } catch (const std::logic_error& error) {
    throw InternalError(fmt::format("{}: {}", where(), error.what()));
  }
}

std::vector<int64_t> typical_sizes(const Signature& signature) {
  std::vector<int64_t> sizes;
  for (const Symbol& symbol : signature.symbols) sizes.push_back(symbol.typical);
  return sizes;
}

class Importer {
 public:
  Importer(const FlatGraph& flat, const Signature& signature, std::span<const HostTensor> examples)
      : flat_(flat),
        signature_(signature),
        assume_(typical_sizes(signature)),
        folder_(graph_, examples, assume_),
        values_(flat.slot_count) {}

  Imported run() && {
    for (const Symbol& symbol : signature_.symbols) graph_.add_symbol(symbol);
    for (const Input& input : signature_.inputs) {
      in_context([&] { return fmt::format("input \"{}\"", input.name); },
                 [&] { check_shape(input.type.shape, assume_); });
      values_[flat_.input_slots.at(input.name)] = add_input(graph_, input.name, input.type);
    }
    const Tensors results = import_body(flat_.body, {});
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Port& port = flat_.outputs[i];
      if (port.element.value_or(results[i].element()) != results[i].element())
        reject("output \"{}\" is declared as {}, and is {}", port.name, to_string(port),
               name_of(results[i].element()));
      add_output(results[i]);
    }
    Guards guards = assume_.guards();
    for (const Input& input : signature_.inputs) guards.types.push_back(input.type);
    return {std::move(graph_), std::move(guards)};
  }

 private:
  /// An initializer joins the graph when it is first read.
  Tensor value(Slot slot) {
    if (slot == absent) return {};
    if (!values_[slot]) {
      const StoredTensor& stored = flat_.initializers.at(slot);
      in_context([&] { return fmt::format("tensor \"{}\"", stored.name); },
                 [&] { check_shape({stored.shape.begin(), stored.shape.end()}, assume_); });
      values_[slot] = add_constant(graph_, stored.name, stored.load());
    }
    return values_[slot];
  }

  Tensors import_body(const Body& body, const Tensors& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) values_[body.inputs[i]] = arguments[i];
    for (const FlatNode& node : body.nodes)
      in_context([&] { return describe(node); }, [&] { import_node(node); });
    Tensors results;
    for (const Slot output : body.outputs) {
      if (output == absent) reject("a graph's output is an input that was left out");
      results.push_back(value(output));
    }
    return results;
  }

  void import_node(const FlatNode& node) {
    graph_.set_label(node.name);
    Tensors inputs;
    for (const Slot input : node.inputs) inputs.push_back(value(input));
    const Call call(node, std::move(inputs), session_, node.opset);
    const int first_new_value = graph_.value_count();
    const Results returned = node.op->rule(call);
    const auto* single = std::get_if<Tensor>(&returned);
    const Tensors results = single != nullptr ? Tensors{*single} : std::get<Tensors>(returned);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == absent) continue;
      if (i >= results.size() || !results[i]) reject("it has no output {}", i);
      check_shape(results[i].shape(), assume_);
      values_[node.outputs[i]] = results[i];
      if (results[i].id() >= first_new_value) producers_.emplace(results[i].id(), call);
    }
  }

  const FlatGraph& flat_;
  const Signature& signature_;
  Graph graph_;
  Assumptions assume_;
  Folder folder_;
  Tensors values_;  ///< By slot.
  std::unordered_map<ValueId, Call> producers_;
  Session session_{graph_, assume_, folder_, producers_, [this](const Body& body, const Tensors& arguments) {
                     return import_body(body, arguments);
                   }};
};

/// A second import, once the first has shown which symbols are not free, needs fewer guards and views.
Imported import_dynamic(const FlatGraph& flat, const Signature& signature,
                        std::span<const HostTensor> examples) {
  Imported first = Importer(flat, signature, examples).run();
  const std::optional<Signature> fewer = with_fewer_symbols(signature, first.guards);
  return fewer ? Importer(flat, *fewer, examples).run() : std::move(first);
}

}  // namespace

Imported import_model(const Model& model, std::span<const HostTensor> examples, Sizes sizes) {
  const Signature signature = signature_for(model.inputs(), examples, sizes);
  if (signature.symbols.empty()) return Importer(model.graph(), signature, examples).run();
  try {
    return import_dynamic(model.graph(), signature, examples);
  } catch (const UserError&) {
    // Either an operator needs numbers where it was given symbols, or the error reads better with them.
    return import_model(model, examples, Sizes::fixed);
  }
}

std::optional<Imported> import_model(const Model& model) {
  const std::optional<Signature> signature = declared_signature(model.inputs());
  try {
    return signature ? std::optional(Importer(model.graph(), *signature, {}).run()) : std::nullopt;
  } catch (const NeedsExamples&) {
    return std::nullopt;
  }
}

}  // namespace vitrail::onnx
