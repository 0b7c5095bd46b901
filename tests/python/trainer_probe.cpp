#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "driver/scorer.h"
#include "driver/trainer.h"
#include "train/training_state.h"

namespace nb = nanobind;

namespace vitrail {
namespace {

template <class T>
using Array = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
using Tokens = Array<std::int32_t>;

/// Python's names are GPT2Model's, and ours GPT2LMHeadModel's.
constexpr std::string_view name_prefix = "transformer.";

template <class T>
HostTensor to_tensor(const Array<T>& array) {
  HostTensor tensor(std::is_integral_v<T> ? DType::i32 : DType::f32,
                    {array.shape_ptr(), array.shape_ptr() + array.ndim()});
  std::copy_n(array.data(), array.size(), tensor.elements<T>().begin());
  return tensor;
}

NamedTensors to_tensors(const std::map<std::string, Array<float>>& arrays) {
  NamedTensors tensors;
  for (const auto& [name, array] : arrays) tensors[std::string(name_prefix) + name] = to_tensor(array);
  return tensors;
}

nb::dict to_arrays(const NamedTensors& tensors) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors) {
    const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
    nb::ndarray<nb::numpy, float> view(tensor.elements<float>().data(), shape.size(), shape.data());
    arrays[name.substr(name_prefix.size()).c_str()] = view.cast(nb::rv_policy::copy);
  }
  return arrays;
}

struct Probe {
  double loss_sum(const Tokens& tokens, const Tokens& targets) {
    return trainer.scorer().loss_sum(state.weights, to_tensor(tokens), to_tensor(targets));
  }

  nb::dict gradients(const Tokens& tokens, const Tokens& targets) {
    return to_arrays(trainer.gradients(state.weights, to_tensor(tokens), to_tensor(targets)));
  }

  std::pair<float, float> step(const Tokens& tokens, const Tokens& targets, double learning_rate) {
    const StepResult result =
        trainer.step(state, to_tensor(tokens), to_tensor(targets), ++steps, learning_rate);
    return {result.loss, result.gradient_norm};
  }

  Trainer trainer;
  TrainingState state;
  int64_t steps = 0;
};

Probe make_probe(nb::handle shape, const std::map<std::string, Array<float>>& weights,
                 const std::string& precision, double epsilon, int64_t micro_batch, int threads) {
  const auto size = [&](const char* name) { return nb::cast<int64_t>(shape.attr(name)); };
  const StepSettings settings{
      .model = {size("layers"), size("width"), size("heads"), size("context"), size("vocab")},
      .batch = size("batch"),
      .micro_batch = micro_batch,
      .precision = precision == "bf16" ? DType::bf16 : DType::f32,
      .optimizer = {.epsilon = epsilon},
      .compile = {.machine = host_machine({.threads = threads})}};
  return {Trainer(settings), initial_state(to_tensors(weights))};
}

}  // namespace
}  // namespace vitrail

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(trainer_probe, module) {
  using namespace vitrail;
  module.doc() = "Opens Trainer to the tests that compare it with PyTorch. No part of the Python package.";
  nb::class_<Probe>(module, "Trainer")
      .def(nb::new_(&make_probe))
      .def("loss_sum", &Probe::loss_sum)
      .def("gradients", &Probe::gradients)
      .def("step", &Probe::step)
      .def("weights", [](const Probe& probe) { return to_arrays(probe.state.weights); })
      .def("first_moments", [](const Probe& probe) { return to_arrays(probe.state.first_moments); })
      .def("second_moments", [](const Probe& probe) { return to_arrays(probe.state.second_moments); });
}
