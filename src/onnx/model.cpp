#include "onnx/model.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnx/flat_graph.h"
#include "support/error.h"

namespace vitrail::onnx {
namespace {

std::shared_ptr<const FlatGraph> load(std::span<const std::byte> file, ExternalData external) {
  return std::make_shared<const FlatGraph>(flatten(parse_model(file, external)));
}

}  // namespace

std::string to_string(const Port& port) {
  const std::string_view element = port.element ? name_of(*port.element) : "?";
  if (!port.shape) return fmt::format("{}[...]", element);
  std::vector<std::string> sizes;
  for (const auto& [size, name] : *port.shape) {
    const std::string dynamic = name.empty() ? "?" : name;
    sizes.push_back(size ? std::to_string(*size) : dynamic);
  }
  return fmt::format("{}[{}]", element, fmt::join(sizes, ", "));
}

Model::Model(std::shared_ptr<const FlatGraph> graph) : graph_(std::move(graph)), inputs_(graph_->inputs) {}

Model Model::read(const Path& path) {
  const Bytes file = Bytes::of_file(path);
  try {
    return Model(load({file.data.get(), static_cast<std::size_t>(file.size)}, ExternalData::beside(path)));
  } catch (const UserError& error) {
    reject("cannot load {}: {}", path.string(), error.what());
  }
}

Model Model::parse(std::span<const std::byte> bytes, const std::optional<Path>& folder) {
  try {
    return Model(load(bytes, folder ? ExternalData(*folder) : ExternalData()));
  } catch (const UserError& error) {
    reject("cannot load the model: {}", error.what());
  }
}

const std::vector<Port>& Model::outputs() const { return graph_->outputs; }

const std::vector<Port>& Model::defaulted_inputs() const { return graph_->defaulted_inputs; }

Model Model::overriding(std::span<const std::string> names) const {
  Model model = *this;
  for (const std::string& name : names) {
    const auto port = std::ranges::find(defaulted_inputs(), name, &Port::name);
    if (port == defaulted_inputs().end() || std::ranges::count(model.inputs_, name, &Port::name) > 0)
      reject("the model has no input \"{}\" with a default to override", name);
    model.inputs_.push_back(*port);
  }
  return model;
}

}  // namespace vitrail::onnx
