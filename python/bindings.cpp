#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "machine/machine.h"
#include "support/error.h"
#include "training_bindings.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace vitrail {
namespace {

std::string describe_host(std::optional<int> threads) {
  return to_string(host_machine({.threads = threads.value_or(0)}));
}

}  // namespace
}  // namespace vitrail

NB_MODULE(_native, module) {
  module.attr("__version__") = VITRAIL_VERSION;
  const nb::exception<vitrail::UserError> user_error(module, "UserError", PyExc_ValueError);

  module.def("describe_host", &vitrail::describe_host, "threads"_a = nb::none(),
             "This computer as the compiler sees it: workers, vector unit and caches.");
  vitrail::bind_training(module);
}
