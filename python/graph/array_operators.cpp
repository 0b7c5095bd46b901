#include <nanobind/stl/function.h>

#include "bindings.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/padding.h"
#include "ops/patches.h"
#include "ops/random.h"
#include "ops/reduction.h"
#include "ops/sorting.h"
#include "ops/views.h"

namespace nb = nanobind;

namespace vitrail {
namespace {

void bind_movement(nb::module_& module) {
  nb::enum_<Triangle>(module, "Triangle").value("LOWER", Triangle::lower).value("UPPER", Triangle::upper);
  nb::enum_<PadMode>(module, "PadMode")
      .value("CONSTANT", PadMode::constant)
      .value("REFLECT", PadMode::reflect)
      .value("EDGE", PadMode::edge);

  module.def("reshape", &reshape)
      .def("transpose", &transpose)
      .def("concatenate", &concatenate)
      .def("strided_slice", &strided_slice)
      .def("replace_slice", &replace_slice)
      .def("flip", &flip)
      .def("broadcast_to", &broadcast_to)
      .def("tile", &tile)
      .def("as_strided", &as_strided)
      .def("replace_strided", &replace_strided)
      .def("diagonal", &diagonal)
      .def("triangle", nb::overload_cast<const Tensor&, Triangle, const Index&>(&triangle))
      .def("pad", &pad)
      .def("pad_gradient", &pad_gradient)
      .def("unfold", &unfold)
      .def("unfold_gradient", &unfold_gradient);
}

void bind_indexing(nb::module_& module) {
  nb::enum_<IndexRange>(module, "IndexRange")
      .value("FROM_ZERO", IndexRange::from_zero)
      .value("WRAPPING", IndexRange::wrapping)
      .value("UNCHECKED", IndexRange::unchecked);

  module.def("gather", &gather)
      .def("gather_elements", &gather_elements)
      .def("gather_indexed", &gather_indexed)
      .def("scatter", &scatter)
      .def("scatter_elements", &scatter_elements)
      .def("scatter_indexed", &scatter_indexed);
}

void bind_reductions(nb::module_& module) {
  nb::enum_<Reduction>(module, "Reduction")
      .value("SUM", Reduction::sum)
      .value("MEAN", Reduction::mean)
      .value("MAX", Reduction::max)
      .value("MIN", Reduction::min)
      .value("PRODUCT", Reduction::product)
      .value("ANY", Reduction::any)
      .value("ALL", Reduction::all)
      .value("LOG_SUM_EXP", Reduction::log_sum_exp);
  nb::class_<Sorted>(module, "Sorted").def_ro("values", &Sorted::values).def_ro("indices", &Sorted::indices);

  module.def("reduce", &reduce)
      .def("variance", &variance)
      .def("vector_norm", &vector_norm)
      .def("arg_extreme", [](const Tensor& x, Reduction kind, int dim) { return arg_extreme(x, kind, dim); })
      .def("cumulative", [](const Tensor& x, Reduction kind, int dim) { return cumulative(x, kind, dim); })
      .def("sort", &sort)
      .def("top_k", &top_k);
}

void bind_random(nb::module_& module) {
  nb::class_<Dropped>(module, "Dropped").def_ro("output", &Dropped::output).def_ro("kept", &Dropped::kept);
  module.def("random_uniform", &random_uniform).def("random_normal", &random_normal).def("dropout", &dropout);
}

}  // namespace

void bind_array_operators(nb::module_& module) {
  using Function = std::function<Scalar(const Scalars&)>;
  module.def("elementwise", nb::overload_cast<const Tensors&, const Function&>(&elementwise))
      .def("full", &full)
      .def("iota", &iota);
  bind_movement(module);
  bind_indexing(module);
  bind_reductions(module);
  bind_random(module);
}

}  // namespace vitrail
