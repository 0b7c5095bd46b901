#include <nanobind/stl/function.h>
#include <nanobind/stl/string.h>

#include "bindings.h"
#include "graph/rewrite.h"
#include "ops/derivative.h"
#include "ops/functions.h"

namespace nb = nanobind;

namespace vitrail {
namespace {

using Unary = Scalar (*)(const Scalar&);
using Binary = Scalar (*)(const Scalar&, const Scalar&);

constexpr std::pair<const char*, Unary> unary_functions[] = {{
    "__neg__",
    operator- },
    {"abs", abs},
    {"round", round},
    {"floor", floor},
    {"ceil", ceil},
    {"trunc", trunc},
    {"sqrt", sqrt},
    {"exp", exp},
    {"expm1", expm1},
    {"log", log},
    {"log1p", log1p},
    {"sigmoid", sigmoid},
    {"erf", erf},
    {"erfc", erfc},
    {"sin", sin},
    {"cos", cos},
    {"tan", tan},
    {"asin", asin},
    {"acos", acos},
    {"atan", atan},
    {"sinh", sinh},
    {"cosh", cosh},
    {"tanh", tanh},
    {"asinh", asinh},
    {"acosh", acosh},
    {"atanh", atanh},
    {"relu", relu},
    {"gelu_erf", gelu_erf},
    {"gelu_tanh", gelu_tanh},
    {"silu", silu},
    {"mish", mish},
    {"hard_swish", hard_swish},
    {"sign", sign},
    {"sign_bit", sign_bit},
    {"is_nan", is_nan},
    {"is_inf", is_inf},
    {"logical_not", logical_not},
    {"bit_not", bit_not},
};

constexpr std::pair<const char*, Binary> binary_functions[] = {{"__add__", operator+ },
                                                                {"__sub__", operator- },
                                                                 {"__mul__", operator* },
                                                                  {
                                                                      "__truediv__",
                                                                      operator/ },
                                                                      {"quotient", quotient},
                                                                      {"remainder", remainder},
                                                                      {"floor_divide", floor_divide},
                                                                      {"modulo", modulo},
                                                                      {"power", power},
                                                                      {"atan2", atan2},
                                                                      {"minimum", minimum},
                                                                      {"maximum", maximum},
                                                                      {"copy_sign", copy_sign},
                                                                      {"less", less},
                                                                      {"less_equal", less_equal},
                                                                      {"equal", equal},
                                                                      {"not_equal", not_equal},
                                                                      {"both", both},
                                                                      {"logical_or", logical_or},
                                                                      {"logical_xor", logical_xor},
                                                                      {"bit_and", bit_and},
                                                                      {"bit_or", bit_or},
                                                                      {"bit_xor", bit_xor},
                                                                      {"shift_left", shift_left},
                                                                      {"shift_right", shift_right},
                                                                      {"leaky_relu", leaky_relu},
                                                                 };

/// `seed` times the derivative of `function` at `x`.
Scalar derivative(const std::function<Scalar(const Scalar&)>& function, const Scalar& x, const Scalar& seed) {
  const Scalar general = function(Scalar::argument(0, x.type()));
  return call(derivatives(general, 1, Scalar::argument(1, seed.type()))[0], std::vector{x, seed});
}

void bind_indices(nb::module_& module) {
  using Self = const SymbolicIndex&;
  nb::class_<SymbolicIndex>(module, "Index")
      .def("__add__", [](Self a, const Index& b) { return a.index + b; })
      .def("__radd__", [](Self a, const Index& b) { return b + a.index; })
      .def("__sub__", [](Self a, const Index& b) { return a.index - b; })
      .def("__rsub__", [](Self a, const Index& b) { return b - a.index; })
      .def("__mul__", [](Self a, const Index& b) { return a.index * b; })
      .def("__rmul__", [](Self a, const Index& b) { return b * a.index; })
      .def("__floordiv__", [](Self a, const Index& b) { return a.index / b; })
      .def("__rfloordiv__", [](Self a, const Index& b) { return b / a.index; })
      .def(
          "__eq__", [](Self a, const Index& b) { return a.index == b; }, nb::is_operator())
      .def("__repr__", [](Self a) { return to_string(a.index); });
  module.def("smaller", [](const Index& a, const Index& b) { return min(a, b); })
      .def("larger", [](const Index& a, const Index& b) { return max(a, b); });
}

}  // namespace

void bind_scalars(nb::module_& module) {
  bind_indices(module);
  nb::enum_<Op>(module, "Op")
      .value("ADD", Op::add)
      .value("MULTIPLY", Op::multiply)
      .value("MIN", Op::min)
      .value("MAX", Op::max);

  nb::class_<Scalar> scalar(module, "Scalar");
  scalar.def(nb::init_implicit<double>())
      .def_static("constant", &Scalar::constant)
      .def_static("integer", &Scalar::integer)
      .def_static("index", [](const Index& index) { return Scalar::index(index); })
      .def("cast", [](const Scalar& x, DType type) { return cast(x, type); })
      .def("select", [](const Scalar& x, const Scalar& a, const Scalar& b) { return select(x, a, b); })
      .def("clamp",
           [](const Scalar& x, const Scalar& low, const Scalar& high) { return clamp(x, low, high); });
  for (const auto& [name, function] : unary_functions) scalar.def(name, function);
  for (const auto& [name, function] : binary_functions) scalar.def(name, function);
  module.def("derivative", &derivative);
}

}  // namespace vitrail
