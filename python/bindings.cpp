#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "graph/bindings.h"
#include "machine/machine.h"
#include "model_bindings.h"
#include "support/error.h"
#include "training_bindings.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace vitrail {
namespace {

std::string describe_host(std::optional<int> threads) {
  return to_string(host_machine({.threads = threads.value_or(0)}));
}

/// A message may quote a damaged file, and so need not be UTF-8.
void raise_user_error(const std::exception_ptr& exception, void* python_type) {
  try {
    std::rethrow_exception(exception);
  } catch (const UserError& error) {
    const std::string text = error.what();
    const nb::object message =
        nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
    PyErr_SetObject(static_cast<PyObject*>(python_type), message.ptr());
  }
}

}  // namespace
}  // namespace vitrail

NB_MODULE(_native, module) {
  module.attr("__version__") = VITRAIL_VERSION;
  const nb::exception<vitrail::UserError> user_error(module, "UserError", PyExc_ValueError);
  nb::register_exception_translator(vitrail::raise_user_error, user_error.ptr());

  module.def("describe_host", &vitrail::describe_host, "threads"_a = nb::none(),
             "This computer as the compiler sees it: workers, vector unit and caches.");
  vitrail::bind_models(module);
  vitrail::bind_training(module);
  vitrail::bind_graph(module);
}
