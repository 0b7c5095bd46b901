#include "compiler/program.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/pipeline.h"
#include "compiler/schedule/assign.h"
#include "support/error.h"
#include "support/fork.h"

namespace vitrail {

Program::Program(const Graph& graph, const CompileOptions& options) : signature_(signature_of(graph)) {
  const ForkDelay delay;  // LLVM has locks of its own.
  if (!host_can_run(options.machine)) reject("this processor cannot run code for {}", options.machine.name);
  plan_ = compile_plan(graph, options);
  code_ = cpu::load(plan_.codes);
  for (Plan::Code& code : plan_.codes) code.object = {};
  for (const Output& output : graph.outputs()) {
    if (!output.overwrites) failures_.push_back(output.failure);
    if (!output.overwrites && output.failure.empty()) output_types_.push_back(graph.type(output.value));
  }
  fold_constants(graph);
  if (!plan_.needs_finite_sums) return;
  fallback_ = std::make_unique<Fallback>();
  fallback_->graph = graph;
  fallback_->options = options;
  fallback_->options.winograd = Winograd::never;
  for (const Output& output : graph.outputs()) {
    if (!output.overwrites) continue;
    const auto position = std::ranges::find(argument_positions_, *output.overwrites);
    fallback_->overwritten.push_back(static_cast<int>(position - argument_positions_.begin()));
  }
}

const Program& Program::fallback() const {
  const ForkSafeLock lock(fallback_->lock);
  if (!fallback_->program)
    fallback_->program = std::make_unique<Program>(fallback_->graph, fallback_->options);
  return *fallback_->program;
}

void Program::fold_constants(const Graph& graph) {
  std::vector<HostTensor> tensors;
  for (int position = 0; position < graph.inputs().size(); ++position) {
    const std::optional<HostTensor>& constant = graph.input(position).constant;
    tensors.push_back(constant.value_or(HostTensor()));
    if (!constant) argument_positions_.push_back(position);
  }
  for (HostTensor& folded : allocate_together(plan_.folded_bytes)) tensors.push_back(std::move(folded));
  for (const HostTensor& tensor : tensors) addresses_.push_back(tensor.data());
  if (!plan_.setup.empty()) {
    Plan setup = plan_;
    setup.steps = plan_.setup;
    const Timetable once = make_timetable(setup, std::vector<int64_t>(graph.symbols().size()));
    execute({setup, once, code_.functions, addresses_, {}});
  }
  for (const Plan::Step& step : plan_.steps) {
    for (const int id : step.arguments) {
      const Plan::Storage& storage = plan_.storages[id];
      if (storage.kind == Plan::Storage::Kind::input) constants_.push_back(tensors[storage.position]);
    }
  }
}

std::vector<std::byte*> Program::input_addresses(std::span<const HostTensor> arguments) const {
  std::vector<std::byte*> addresses = addresses_;
  for (std::size_t i = 0; i < arguments.size(); ++i) addresses[argument_positions_[i]] = arguments[i].data();
  return addresses;
}

std::shared_ptr<const Timetable> Program::timetable(const std::vector<int64_t>& sizes) const {
  constexpr std::size_t most_timetables = 64;
  auto& known = timetables_->by_sizes;
  {
    const ForkSafeLock lock(timetables_->lock);
    if (const auto found = known.find(sizes); found != known.end()) return found->second;
  }
  auto made = std::make_shared<const Timetable>(make_timetable(plan_, sizes));
  const ForkSafeLock lock(timetables_->lock);
  if (known.size() == most_timetables) known.clear();
  return known.emplace(sizes, std::move(made)).first->second;
}

int64_t Program::working_bytes(const std::vector<int64_t>& sizes) const {
  return vitrail::working_bytes(*timetable(sizes));
}

std::vector<HostTensor> Program::run(std::span<const HostTensor> arguments, const RunOptions& options) const {
  const std::vector<int64_t> sizes = bind_sizes(signature_, arguments);
  std::vector<HostTensor> outputs;
  outputs.reserve(output_types_.size());
  for (const TensorType& type : output_types_)
    outputs.push_back(HostTensor::uninitialized(type.element, evaluate(type.shape, {.symbols = sizes})));
  launch(sizes, arguments, outputs, options);
  return outputs;
}

void Program::run_into(std::span<const HostTensor> arguments, std::span<const HostTensor> outputs,
                       const RunOptions& options) const {
  const std::vector<int64_t> sizes = bind_sizes(signature_, arguments);
  if (outputs.size() != output_types_.size())
    reject("the program has {} outputs, and was given {}", output_types_.size(), outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const DType element = output_types_[i].element;
    const std::vector<int64_t> shape = evaluate(output_types_[i].shape, {.symbols = sizes});
    if (outputs[i].type() != element || outputs[i].shape() != shape) {
      reject("output {} must be {}[{}], and is {}[{}]", i, name_of(element), fmt::join(shape, ", "),
             name_of(outputs[i].type()), fmt::join(outputs[i].shape(), ", "));
    }
  }
  launch(sizes, arguments, outputs, options);
}

bool Program::is_brief(const Timetable& timetable) const {
  constexpr double most_cycles = 30'000;
  // A kernel's modelled time is for the typical sizes, and bounds that of one task up to them.
  if (!std::ranges::equal(timetable.sizes, signature_.symbols, std::less_equal(), {}, &Symbol::typical))
    return false;
  double cycles = 0;
  for (std::size_t step = 0; step < plan_.steps.size() && cycles < most_cycles; ++step)
    cycles += plan_.codes[plan_.steps[step].code].modelled_cycles * timetable.steps[step].task_count;
  return cycles < most_cycles;
}

void Program::launch(const std::vector<int64_t>& sizes, std::span<const HostTensor> arguments,
                     std::span<const HostTensor> outputs, const RunOptions& options) const {
  std::vector<std::pair<int, HostTensor>> originals;
  if (fallback_) {
    for (const int position : fallback_->overwritten)
      originals.emplace_back(position, arguments[position].clone());
  }
  if (attempt(sizes, arguments, outputs, options)) return;
  for (const auto& [position, original] : originals)
    std::ranges::copy(original.bytes(), arguments[position].data());
  fallback().attempt(sizes, arguments, outputs,
                     {.flush_denormals = options.flush_denormals, .team = options.team});
}

bool Program::attempt(const std::vector<int64_t>& sizes, std::span<const HostTensor> arguments,
                      std::span<const HostTensor> outputs, const RunOptions& options) const {
  std::vector<std::byte> failed(failures_.size());
  std::vector<std::byte*> addresses(failures_.size());
  auto returned = outputs.begin();
  for (std::size_t i = 0; i < addresses.size(); ++i)
    addresses[i] = failures_[i].empty() ? returned++->data() : &failed[i];
  std::byte not_finite{};
  if (fallback_) addresses.push_back(&not_finite);
  const std::shared_ptr<const Timetable> bound = timetable(sizes);
  execute({plan_, *bound, code_.functions, input_addresses(arguments), addresses, is_brief(*bound)}, options);
  if (not_finite != std::byte{0}) return false;
  for (std::size_t i = 0; i < failed.size(); ++i) {
    if (failed[i] != std::byte{0}) reject("{}", failures_[i]);
  }
  return true;
}

}  // namespace vitrail
