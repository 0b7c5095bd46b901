#include "api/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "support/error.h"
#include "support/spelling.h"

namespace vitrail {
namespace {

using onnx::Port;

/// For the end of an error.
std::string what_it_takes(const onnx::Model& model) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> parts;
  for (const Port& port : model.inputs()) {
    parts.push_back(parts.size() < most_listed ? fmt::format("\"{}\" {}", port.name, to_string(port))
                                               : "...");
    if (parts.size() > most_listed) break;
  }
  return parts.empty() ? "the model takes no inputs"
                       : fmt::format("the model takes {}", fmt::join(parts, ", "));
}

/// A place for each input, and after them one for each input that has a default.
using Slots = std::vector<std::optional<HostTensor>>;

std::size_t slot_of(const onnx::Model& model, const std::string& name) {
  std::size_t slot = 0;
  for (const std::vector<Port>* ports : {&model.inputs(), &model.defaulted_inputs()}) {
    const auto found = std::ranges::find(*ports, name, &Port::name);
    slot += found - ports->begin();
    if (found != ports->end()) return slot;
  }
  std::vector<std::string_view> known;
  for (const Port& port : model.inputs()) known.emplace_back(port.name);
  reject("there is no input \"{}\": {}{}", name, what_it_takes(model), suggest_spelling(name, known));
}

Slots fill_slots(const onnx::Model& model, std::vector<HostTensor> positional, NamedArguments named) {
  if (positional.size() > model.inputs().size())
    reject("too many inputs: got {}, and {}", positional.size(), what_it_takes(model));
  Slots slots(model.inputs().size());
  std::ranges::move(positional, slots.begin());
  for (auto& [name, tensor] : named) {
    const std::size_t slot = slot_of(model, name);
    if (slot >= slots.size()) slots.resize(slot + 1);
    if (slots[slot]) reject("input \"{}\" is given twice", name);
    slots[slot] = std::move(tensor);
  }
  return slots;
}

Arguments from_slots(const onnx::Model& model, Slots slots) {
  const std::size_t required = model.inputs().size();
  Arguments arguments;
  arguments.tensors.reserve(slots.size());
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    if (slots[slot]) {
      arguments.tensors.push_back(std::move(*slots[slot]));
      if (slot >= required) arguments.overridden.push_back(model.defaulted_inputs()[slot - required].name);
    } else if (slot < required) {
      reject("input \"{}\" is missing: {}", model.inputs()[slot].name, what_it_takes(model));
    }
  }
  return arguments;
}

void check_size_names(const onnx::Model& model, const std::map<std::string, int64_t>& sizes) {
  std::set<std::string> known;
  for (const Port& port : model.inputs()) {
    if (!port.shape) continue;
    for (const onnx::Dimension& dimension : *port.shape) {
      if (!dimension.size && !dimension.name.empty()) known.insert(dimension.name);
    }
  }
  for (const auto& [name, size] : sizes) {
    if (!known.contains(name)) reject("no input has a dimension \"{}\": {}", name, what_it_takes(model));
    if (size < 0) reject("the dimension \"{}\" cannot have the size {}", name, size);
  }
}

int64_t usual_size(std::size_t dim, const Port& port) {
  const bool is_image =
      port.shape->size() == 4 && std::ranges::any_of(*port.shape, [](const auto& dimension) {
        return dimension.size == 1 || dimension.size == 3;
      });
  return dim == 0 ? 1 : is_image ? 224 : 128;
}

}  // namespace

Arguments match_arguments(const onnx::Model& model, std::vector<HostTensor> positional,
                          NamedArguments named) {
  if (named.empty() && positional.size() == model.inputs().size()) return {std::move(positional)};
  return from_slots(model, fill_slots(model, std::move(positional), std::move(named)));
}

Arguments example_arguments(const onnx::Model& model, std::vector<HostTensor> positional,
                            NamedArguments named, std::map<std::string, int64_t> sizes) {
  check_size_names(model, sizes);
  Slots slots = fill_slots(model, std::move(positional), std::move(named));
  const std::vector<Port>& ports = model.inputs();
  for (std::size_t slot = 0; slot < ports.size(); ++slot) {
    if (!slots[slot] || !ports[slot].shape) continue;
    const std::vector<int64_t>& given = slots[slot]->shape();
    for (std::size_t dim = 0; dim < std::min(given.size(), ports[slot].shape->size()); ++dim)
      sizes.emplace((*ports[slot].shape)[dim].name, given[dim]);
  }
  for (std::size_t slot = 0; slot < ports.size(); ++slot) {
    const Port& port = ports[slot];
    if (slots[slot]) continue;
    if (!port.shape) reject("the file gives no shape for input \"{}\", so give an example of it", port.name);
    std::vector<int64_t> shape;
    for (const auto& [size, name] : *port.shape) {
      const int64_t usual = size.value_or(usual_size(shape.size(), port));
      shape.push_back(size || name.empty() ? usual : sizes.emplace(name, usual).first->second);
    }
    slots[slot].emplace(*port.element, std::move(shape));
  }
  return from_slots(model, std::move(slots));
}

}  // namespace vitrail
