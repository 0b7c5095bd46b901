#include <fmt/format.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <set>

#include "api/target.h"
#include "bindings.h"
#include "driver/placed_program.h"
#include "driver/profile.h"
#include "driver/shared_chip.h"
#include "support/error.h"
#include "torch_tensor.h"
#include "train/health_report.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace vitrail {
namespace {

using Sizes = std::vector<int64_t>;

/// A tensor as PyTorch holds it: its shape, its strides and its `torch.dtype`.
using Traced = std::tuple<Shape, Shape, nb::object>;

nb::tuple to_tuple(const Shape& indices, const Bindings& bindings) {
  return nb::tuple(nb::cast(evaluate(indices, bindings)));
}

HostTensor borrow(const TensorType& type, const Bindings& bindings, std::byte* data) {
  return {type.element, evaluate(type.shape, bindings), {std::shared_ptr<void>(), data}};
}

/// Whether a program may read `tensor` as if it had these strides.
bool lies_as(const TorchTensor& tensor, const Shape& strides, const Bindings& bindings) {
  if (std::ranges::count(tensor.shape(), 0) != 0) return true;
  for (std::size_t dim = 0; dim < strides.size(); ++dim) {
    if (tensor.shape()[dim] != 1 && tensor.strides()[dim] != evaluate(strides[dim], bindings)) return false;
  }
  return tensor.data() != nullptr;
}

struct OverlapError : std::runtime_error {
  OverlapError()
      : std::runtime_error("a tensor that is written has come to share memory with another input") {}
};

/// Whether an argument that is overwritten shares memory with another. It sorts, since an optimiser's step
/// overwrites hundreds.
bool has_overlap(const std::vector<HostTensor>& arguments, const std::set<std::size_t>& overwritten) {
  if (overwritten.empty()) return false;
  std::vector<std::tuple<std::byte*, std::byte*, bool>> extents;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const std::span<std::byte> bytes = arguments[position].bytes();
    if (!bytes.empty())
      extents.emplace_back(bytes.data(), bytes.data() + bytes.size(), overwritten.contains(position));
  }
  std::ranges::sort(extents);
  std::byte* end_of_any = nullptr;
  std::byte* end_of_written = nullptr;
  for (const auto& [begin, end, is_written] : extents) {
    if (begin < (is_written ? end_of_any : end_of_written)) return true;
    end_of_any = std::max(end_of_any, end);
    if (is_written) end_of_written = end;
  }
  return false;
}

PlacedProgram compile(const Graph& graph, const Target& target, ChipUse use) {
  const nb::gil_scoped_release released;
  return {graph, target, use};
}

/// Runs a program on PyTorch's tensors, in place and on PyTorch's threads.
class Launcher {
 public:
  /// The graph's last input, which `inputs` leaves out, is empty: its dimensions are 0 and then each symbol.
  /// `overwritten` are positions among `inputs`.
  /// `allocate(shape, strides, dtype)` makes an output. `restride(tensor, strides)` copies an input that does
  /// not lie as it was traced. One that `measures` serves for `health` alone.
  Launcher(const Graph& graph, const Target& target, std::vector<Traced> inputs, std::vector<Traced> outputs,
           std::set<std::size_t> overwritten, nb::callable allocate, nb::callable restride, bool measures)
      : program_(compile(graph, target, measures ? ChipUse::measure : ChipUse::adjust_gains)),
        machine_(target.compile.machine),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        overwritten_(std::move(overwritten)),
        allocate_(std::move(allocate)),
        restride_(std::move(restride)) {}

  /// Takes the symbols' values and the inputs, and returns the outputs.
  nb::list operator()(const Sizes& sizes, const nb::args& tensors) const {
    const Bindings bindings{.symbols = sizes};
    std::vector<nb::object> copies;
    const std::vector<HostTensor> given = arguments(tensors, bindings, copies);
    nb::list returned;
    std::vector<HostTensor> results;
    results.reserve(outputs_.size());
    for (const auto& [shape, strides, dtype] : outputs_) {
      const nb::object tensor = allocate_(to_tuple(shape, bindings), to_tuple(strides, bindings), dtype);
      results.push_back(
          borrow(program_.program().output_types()[results.size()], bindings, TorchTensor(tensor).data()));
      returned.append(tensor);
    }
    {
      const nb::gil_scoped_release released;
      program_.run_into(given, results, {.team = &openmp_team()});
    }
    return returned;
  }

  /// Times a few runs on copies of the inputs, which the program may overwrite.
  std::string explain(const Sizes& sizes, const nb::args& tensors) const {
    std::vector<nb::object> copies;
    std::vector<HostTensor> given = arguments(tensors, {.symbols = sizes}, copies);
    const nb::gil_scoped_release released;
    for (HostTensor& tensor : given) tensor = tensor.clone();
    return to_string(profile_of(program_.program(), machine_, sizes, [&](Timeline& timeline) {
      program_.rehearse(given, {.timeline = &timeline, .team = &openmp_team()});
    }));
  }

  /// A table of how the products would fare in the next call. It is empty if none is on the chip.
  std::string health(const Sizes& sizes, const nb::args& tensors) const {
    std::vector<nb::object> copies;
    const std::vector<HostTensor> given = arguments(tensors, {.symbols = sizes}, copies);
    const nb::gil_scoped_release released;
    const HealthReport report = report_of(program_.preview(given, {.team = &openmp_team()}));
    return report.empty() ? "" : table_by_layer(report);
  }

 private:
  /// They borrow from `tensors`, and from the `copies` that this adds.
  std::vector<HostTensor> arguments(const nb::args& tensors, const Bindings& bindings,
                                    std::vector<nb::object>& copies) const {
    ensure(bindings.symbols.size() == program_.signature().symbols.size() && tensors.size() == inputs_.size(),
           "a launch has its program's sizes and inputs");
    std::vector<HostTensor> all;
    all.reserve(inputs_.size() + 1);
    for (const nb::handle tensor : tensors) all.push_back(argument(all.size(), tensor, bindings, copies));
    if (has_overlap(all, overwritten_)) throw OverlapError();
    all.push_back(borrow(program_.signature().inputs.back().type, bindings, nullptr));
    return all;
  }

  HostTensor argument(std::size_t position, nb::handle object, const Bindings& bindings,
                      std::vector<nb::object>& copies) const {
    const Input& input = program_.signature().inputs[position];
    const auto& [shape, strides, dtype] = inputs_[position];
    const auto value_of = [&](const Index& size) { return evaluate(size, bindings); };
    TorchTensor tensor(object);
    if (!tensor.is_on_cpu() || tensor.element_bytes() != size_of(input.type.element) ||
        !std::ranges::equal(shape, tensor.shape(), {}, value_of)) {
      reject("\"{}\" was traced as a CPU tensor {}[{}], and is now something else", input.name,
             name_of(input.type.element), fmt::join(evaluate(shape, bindings), ", "));
    }
    if (!lies_as(tensor, strides, bindings))
      tensor = TorchTensor(copies.emplace_back(restride_(object, to_tuple(strides, bindings))));
    return borrow(input.type, bindings, tensor.data());
  }

  PlacedProgram program_;
  Machine machine_;
  std::vector<Traced> inputs_;
  std::vector<Traced> outputs_;
  std::set<std::size_t> overwritten_;
  nb::callable allocate_;
  nb::callable restride_;
};

nb::bytes bytes_of(const Sizes& numbers) {
  return nb::bytes(numbers.data(), numbers.size() * sizeof(int64_t));
}

/// Tells one set of tensors from another, and sees changes in place, at a few nanoseconds for each.
struct Watch {
  std::vector<std::size_t> positions;
  std::vector<std::size_t> versioned;  ///< Those of them that have a version counter.

  nb::bytes identity(const nb::list& tensors) const {
    Sizes addresses;
    for (const std::size_t position : positions)
      addresses.push_back(reinterpret_cast<std::intptr_t>(nb::handle(tensors[position]).ptr()));
    return bytes_of(addresses);
  }

  nb::bytes versions(const nb::list& tensors) const {
    static const nb::handle name = PyUnicode_InternFromString("_version");
    Sizes counts;
    for (const std::size_t position : versioned)
      counts.push_back(nb::cast<int64_t>(nb::getattr(tensors[position], name)));
    return bytes_of(counts);
  }
};

}  // namespace

void bind_launcher(nb::module_& module) {
  // The chip may be busy with a run, which should not hold up Python's other threads.
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<Target>(module, "Target")
      .def("__init__",
           [](Target* self, const Options& options) {
             new (self) Target(resolve_target(options));
             self->is_whole_model = false;
           })
      .def_rw("chip", &Target::chip)
      .def_rw("part", &Target::part);
  nb::class_<SharedChip>(module, "Chip")
      .def("advance", &SharedChip::advance, released)
      .def("check_layer_patterns", &SharedChip::check_layer_patterns);
  const nb::exception<OverlapError> overlap(module, "OverlapError", PyExc_RuntimeError);
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<const Graph&, const Target&, std::vector<Traced>, std::vector<Traced>,
                    std::set<std::size_t>, nb::callable, nb::callable, bool>(),
           "graph"_a, "target"_a, "inputs"_a, "outputs"_a, "overwritten"_a, "allocate"_a, "restride"_a,
           "measures"_a = false)
      .def("__call__", &Launcher::operator())
      .def("health", &Launcher::health)
      .def("explain", &Launcher::explain);
  nb::class_<Watch>(module, "Watch")
      .def(nb::init<std::vector<std::size_t>, std::vector<std::size_t>>(), "positions"_a, "versioned"_a)
      .def("identity", &Watch::identity)
      .def("versions", &Watch::versions);
}

}  // namespace vitrail
