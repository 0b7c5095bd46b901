#include <nanobind/stl/string.h>

#include "bindings.h"
#include "graph/print.h"
#include "ops/elementwise.h"
#include "torch_tensor.h"

namespace nb = nanobind;

namespace vitrail {
namespace {

void bind_element_types(nb::module_& module) {
  nb::enum_<DType>(module, "DType")
      .value("F64", DType::f64)
      .value("F32", DType::f32)
      .value("F16", DType::f16)
      .value("BF16", DType::bf16)
      .value("I64", DType::i64)
      .value("I32", DType::i32)
      .value("I16", DType::i16)
      .value("I8", DType::i8)
      .value("U8", DType::u8)
      .value("BOOL", DType::boolean);
  module.def("arithmetic_type", &arithmetic_type);
}

/// `x` under sizes that the caller knows to equal its own, though their forms differ.
Tensor with_shape(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  return compute(x.graph(), shape, [&](const Axes& i) { return x.at(i); });
}

/// A constant that shares the memory of `tensor`, in which it lies densely.
Tensor share_constant(Graph& graph, std::string name, DType type, std::vector<int64_t> shape,
                      nb::handle tensor) {
  std::byte* first = TorchTensor(tensor).data();
  tensor.inc_ref();
  const auto release = [tensor](std::byte*) {
    const nb::gil_scoped_acquire gil;
    tensor.dec_ref();
  };
  return add_constant(graph, std::move(name), HostTensor(type, std::move(shape), {first, release}));
}

void bind_tensors(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<>(), "An absent tensor.")
      .def("__bool__", &Tensor::operator bool)
      .def_prop_ro("element", &Tensor::element)
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("rank", &Tensor::rank)
      .def("cast", [](const Tensor& x, DType type) { return cast(x, type); })
      .def("with_shape", &with_shape);

  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def("__str__", [](const Graph& graph) { return to_string(graph); })
      .def("set_label", &Graph::set_label)
      .def("add_symbol", [](Graph& graph, std::string name,
                            int64_t typical) { return graph.add_symbol({std::move(name), typical}); })
      .def("add_input",
           [](Graph& graph, std::string name, DType type, Shape shape) {
             return add_input(graph, std::move(name), {type, std::move(shape)});
           })
      .def("add_constant", &share_constant);
  module.def("add_output", &add_output).def("add_update", &add_update).def("add_check", &add_check);
}

}  // namespace

void bind_graph(nb::module_& parent) {
  // PyTorch keeps compiled functions in caches that outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::module_ module = parent.def_submodule("graph");
  bind_element_types(module);
  bind_scalars(module);
  bind_tensors(module);
  bind_array_operators(module);
  bind_network_operators(module);
  bind_launcher(module);
}

}  // namespace vitrail
