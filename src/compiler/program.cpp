#include "compiler/program.h"

#include "compiler/pipeline.h"
#include "compiler/schedule/assign.h"
#include "support/error.h"

namespace vitrail {

Program::Program(const Graph& graph, const CompileOptions& options) : signature_(signature_of(graph)) {
  if (!host_can_run(options.machine)) reject("this processor cannot run code for {}", options.machine.name);
  plan_ = compile_plan(graph, options);
  code_ = cpu::load(plan_.codes);
  for (Plan::Code& code : plan_.codes) code.object = {};
  for (const Output& output : graph.outputs()) {
    if (!output.overwrites) failures_.push_back(output.failure);
  }
  fold_constants(graph);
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
    Executor(plan_.workers).run({setup, once, code_.functions, addresses_, {}}, {});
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
    const std::scoped_lock lock(timetables_->lock);
    if (const auto found = known.find(sizes); found != known.end()) return found->second;
  }
  auto made = std::make_shared<const Timetable>(make_timetable(plan_, sizes));
  const std::scoped_lock lock(timetables_->lock);
  if (known.size() == most_timetables) known.clear();
  return known.emplace(sizes, std::move(made)).first->second;
}

int64_t Program::working_bytes(const std::vector<int64_t>& sizes) const {
  const std::shared_ptr<const Timetable> bound = timetable(sizes);
  return bound->arena_bytes + (Executor::scratch_stride(*bound) * plan_.workers);
}

std::vector<HostTensor> Program::run(Executor& executor, std::span<const HostTensor> arguments,
                                     const RunOptions& options) const {
  const std::vector<int64_t> sizes = bind_sizes(signature_, arguments);
  std::vector<HostTensor> outputs;
  std::vector<std::byte*> output_addresses;
  for (const TensorType& type : plan_.outputs) {
    outputs.emplace_back(type.element, evaluate(type.shape, {.symbols = sizes}));
    output_addresses.push_back(outputs.back().data());
  }
  executor.run({plan_, *timetable(sizes), code_.functions, input_addresses(arguments), output_addresses},
               options);
  std::vector<HostTensor> returned;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (failures_[i].empty()) {
      returned.push_back(std::move(outputs[i]));
    } else if (outputs[i].get(0) != 0) {
      reject("{}", failures_[i]);
    }
  }
  return returned;
}

}  // namespace vitrail
