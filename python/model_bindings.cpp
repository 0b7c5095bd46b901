#include "model_bindings.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>

#include "api/explain.h"
#include "api/health.h"
#include "api/session.h"
#include "arrays.h"
#include "support/numpy_types.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace vitrail {
namespace {

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// A file's names need not be UTF-8. Such bytes survive the trip to Python and back.
nb::str to_python(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::string from_python(nb::handle name) {
  if (std::string text; nb::try_cast(name, text)) return text;
  const auto bytes = nb::cast<nb::bytes>(nb::str(name).attr("encode")("utf-8", "surrogateescape"));
  return {bytes.c_str(), bytes.size()};
}

std::vector<HostTensor> by_position(const onnx::Model& model, const nb::tuple& arrays) {
  std::vector<HostTensor> tensors;
  tensors.reserve(arrays.size());
  for (const nb::handle array : arrays) {
    // A surplus is rejected for its count, whatever it holds.
    const bool is_expected = tensors.size() < model.inputs().size();
    tensors.push_back(is_expected ? to_tensor(array, model.inputs()[tensors.size()].name) : HostTensor());
  }
  return tensors;
}

NamedArguments by_name(const nb::dict& arrays) {
  NamedArguments tensors;
  for (const auto [key, array] : arrays) {
    std::string name = from_python(key);
    HostTensor tensor = to_tensor(array, name);
    tensors.emplace_back(std::move(name), std::move(tensor));
  }
  return tensors;
}

Arguments arguments_of(const Session& session, const nb::tuple& positional, const nb::dict& named) {
  return match_arguments(session.model(), by_position(session.model(), positional), by_name(named));
}

std::string health_json(const Session& session, const nb::tuple& positional, const nb::dict& named) {
  const Arguments arguments = arguments_of(session, positional, named);
  return to_json_line(
      without_gil([&] { return measure_health(session.model(), session.target(), arguments); }));
}

nb::list run(Session& session, const nb::tuple& positional, const nb::dict& named) {
  const Arguments arguments = arguments_of(session, positional, named);
  nb::list arrays;
  for (HostTensor& output : without_gil([&] { return session.run(arguments); }))
    arrays.append(to_numpy(std::move(output)));
  return arrays;
}

nb::str explain_text(Session& session, const nb::dict& named, std::map<std::string, int64_t> sizes,
                     bool measure) {
  const Arguments arguments = example_arguments(session.model(), {}, by_name(named), std::move(sizes));
  return to_python(without_gil([&] { return explain(session, arguments, measure).text; }));
}

/// Tuples of a name, an element type and a shape.
nb::list describe_ports(const std::vector<onnx::Port>& ports) {
  nb::list descriptions;
  for (const onnx::Port& port : ports) {
    nb::object shape = nb::none();
    if (port.shape) {
      nb::list sizes;
      for (const auto& [size, name] : *port.shape)
        sizes.append(size || name.empty() ? nb::cast(size) : to_python(name));
      shape = nb::tuple(sizes);
    }
    const nb::object element =
        port.element ? nb::str(numpy_type(*port.element).name) : nb::object(nb::none());
    descriptions.append(nb::make_tuple(to_python(port.name), element, shape));
  }
  return descriptions;
}

std::unique_ptr<Session> read(const Path& path, const Options& options) {
  return without_gil([&] { return std::make_unique<Session>(onnx::Model::read(path), options); });
}

std::unique_ptr<Session> parse(const nb::bytes& bytes, const Options& options) {
  const std::span contents(static_cast<const std::byte*>(bytes.data()), bytes.size());
  return without_gil([&] { return std::make_unique<Session>(onnx::Model::parse(contents), options); });
}

}  // namespace

void bind_models(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(nb::init<std::string, std::string, std::optional<int64_t>, std::optional<std::string>, int64_t,
                    std::vector<std::string>>(),
           "precision"_a, "device"_a, "threads"_a.none(), "hardware"_a.none(), "seed"_a, "set"_a);
  nb::class_<Session>(module, "Session")
      .def_static("read", &read)
      .def_static("parse", &parse)
      .def("run", &run)
      .def("health", &health_json)
      .def("explain", &explain_text)
      .def("inputs", [](const Session& session) { return describe_ports(session.model().inputs()); })
      .def("outputs", [](const Session& session) { return describe_ports(session.model().outputs()); })
      .def("compilations", &Session::compilations);
}

}  // namespace vitrail
