#include "onnx/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "support/error.h"

namespace vitrail::onnx {
namespace {

void check_example(const Port& port, const HostTensor& example) {
  const auto allows = [](const Dimension& declared, int64_t size) {
    return declared.size.value_or(size) == size;
  };
  if (example.type() == port.element &&
      (!port.shape || std::ranges::equal(*port.shape, example.shape(), allows)))
    return;
  reject("input \"{}\" must be {}, and is {}[{}]", port.name, to_string(port), name_of(example.type()),
         fmt::join(example.shape(), ", "));
}

/// When symbols run out, dimensions of equal size share one.
Index size_for(std::vector<Symbol>& symbols, const Symbol& wanted) {
  auto found = std::ranges::find(symbols, wanted.name, &Symbol::name);
  if (found == symbols.end() && symbols.size() < max_symbols) found = symbols.insert(found, wanted);
  if (found == symbols.end()) found = std::ranges::find(symbols, wanted.typical, &Symbol::typical);
  if (found == symbols.end() || found->typical != wanted.typical) return wanted.typical;
  return Index::symbol(static_cast<int>(found - symbols.begin()));
}

/// The symbols of a sum of symbols with constant coefficients; none for any other form.
std::vector<int> linear_symbols(const Index& index) {
  std::vector<int> symbols;
  for (const Index::Term& term : index.terms()) {
    if (term.factors.size() != 1 || term.factors[0].operands) return {};
    symbols.push_back(term.factors[0].variable.id);
  }
  return symbols;
}

}  // namespace

Signature signature_for(std::span<const Port> ports, std::span<const HostTensor> examples, Sizes sizes) {
  if (examples.size() != ports.size())
    reject("the model takes {} inputs, and was given {}", ports.size(), examples.size());
  Signature signature;
  std::map<std::string, std::pair<int64_t, std::string>> first_uses;
  for (std::size_t position = 0; position < ports.size(); ++position) {
    const Port& port = ports[position];
    check_example(port, examples[position]);
    Shape shape;
    for (const int64_t size : examples[position].shape()) {
      const Dimension declared = port.shape ? (*port.shape)[shape.size()] : Dimension();
      if (!declared.size && !declared.name.empty()) {
        const auto& [first_size, first_input] =
            first_uses.try_emplace(declared.name, size, port.name).first->second;
        if (first_size != size) {
          reject(R"(the dimension "{}" is {} in input "{}", and {} in input "{}")", declared.name, size,
                 port.name, first_size, first_input);
        }
      }
      const std::string name =
          declared.name.empty() ? fmt::format("{}[{}]", port.name, shape.size()) : declared.name;
      const bool varies = sizes == Sizes::dynamic && !declared.size && size > 0;
      shape.push_back(varies ? size_for(signature.symbols, {name, size}) : size);
    }
    signature.inputs.push_back({port.name, {*port.element, shape}});
  }
  return signature;
}

std::optional<Signature> declared_signature(std::span<const Port> ports) {
  Signature signature;
  for (const Port& port : ports) {
    if (!port.shape) return std::nullopt;
    Shape shape;
    for (const Dimension& dimension : *port.shape) {
      if (!dimension.size) return std::nullopt;
      shape.emplace_back(*dimension.size);
    }
    signature.inputs.push_back({port.name, {*port.element, shape}});
  }
  return signature;
}

std::optional<Signature> with_fewer_symbols(const Signature& signature, const Guards& guards) {
  // Equal symbols share a group, and those that are fixed are in one more.
  const int count = static_cast<int>(signature.symbols.size());
  std::vector<int> groups(count + 1);
  std::iota(groups.begin(), groups.end(), 0);
  const auto unite = [&](int a, int b) {
    const auto [kept, dropped] = std::minmax({groups[a], groups[b]});
    std::ranges::replace(groups, dropped, kept);
  };
  for (const Index& zero : guards.zero) {
    const std::vector<int> symbols = linear_symbols(zero);
    if (symbols.size() == 1) unite(symbols[0], count);
    if (symbols.size() == 2 && zero.constant_part() == 0 &&
        zero.terms()[0].coefficient == -zero.terms()[1].coefficient)
      unite(symbols[0], symbols[1]);
  }
  Signature fewer{{}, signature.inputs};
  for (Input& input : fewer.inputs) {
    for (Index& size : input.type.shape) {
      size = substitute(size, [&](Variable symbol) {
        if (groups[symbol.id] == groups[count]) return Index(signature.symbols[symbol.id].typical);
        return size_for(fewer.symbols, signature.symbols[groups[symbol.id]]);
      });
    }
  }
  return fewer.symbols.size() < signature.symbols.size() ? std::optional(fewer) : std::nullopt;
}

}  // namespace vitrail::onnx
