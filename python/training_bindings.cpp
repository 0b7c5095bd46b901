#include "training_bindings.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <system_error>

#include "support/stopwatch.h"
#include "train/config_file.h"
#include "train/evaluate.h"
#include "train/progress_display.h"
#include "train/results_json.h"

namespace nb = nanobind;

namespace vitrail {
namespace {

using Keywords = std::map<std::string, SettingValue>;

GivenSettings given_settings(const Keywords& keywords) {
  GivenSettings given;
  for (const auto& [name, value] : keywords) given.push_back({name, value});
  return given;
}

/// Calls `work` without the GIL. If one of Python's signal handlers raises, as Ctrl-C's does, the work is
/// asked to stop, and the exception is raised once it has.
template <class Work>
auto interruptibly(const Work& work) {
  // Taking the GIL from a busy thread costs 5 ms, which is as much as a small model's step.
  constexpr double seconds_between_checks = 0.2;
  std::exception_ptr raised;
  Stopwatch since_check;
  const StopRequest should_stop = [&] {
    if (!raised && since_check.seconds() > seconds_between_checks) {
      const nb::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(nb::python_error());
      since_check = {};
    }
    return raised != nullptr;
  };
  auto result = [&] {
    const nb::gil_scoped_release released;
    return work(should_stop);
  }();
  if (raised) std::rethrow_exception(raised);
  return result;
}

std::string train_json(const Keywords& keywords, const std::optional<std::string>& config_file, bool quiet) {
  const TrainOptions options = train_options(config_file, given_settings(keywords));
  return result_json(interruptibly([&](const StopRequest& should_stop) {
    ProgressDisplay display(stderr, quiet);
    TrainResult result = train(options, display.callbacks(should_stop));
    display.show_result(result);
    return result;
  }));
}

std::string generate_json(const Keywords& keywords) {
  const auto options = options_from<GenerateOptions>(given_settings(keywords));
  return result_json(
      interruptibly([&](const StopRequest& should_stop) { return generate(options, {should_stop}); }));
}

std::string evaluate_json(const Keywords& keywords) {
  const auto options = options_from<EvaluateOptions>(given_settings(keywords));
  const auto score =
      interruptibly([&](const StopRequest& should_stop) { return evaluate(options, should_stop); });
  return result_json(score.value());
}

void raise_os_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), error.what()).ptr());
  }
}

}  // namespace

void bind_training(nb::module_& module) {
  const nb::exception<DivergenceError> divergence(module, "DivergenceError", PyExc_ArithmeticError);
  nb::register_exception_translator(raise_os_error);
  module.def("train", &train_json, nb::arg("settings"), nb::arg("config").none(), nb::arg("quiet"));
  module.def("generate", &generate_json, nb::arg("settings"));
  module.def("evaluate", &evaluate_json, nb::arg("settings"));
}

}  // namespace vitrail
