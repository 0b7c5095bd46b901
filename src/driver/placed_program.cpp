#include "driver/placed_program.h"

#include "driver/precision.h"
#include "driver/shared_chip.h"
#include "support/error.h"
#include "support/fork.h"
#include "support/pages.h"

namespace vitrail {

PlacedProgram::PlacedProgram(const Graph& graph, const Target& target, ChipUse use)
    : chip_(target.chip),
      use_(use),
      part_(target.part),
      program_(compile(with_product_type(graph, target.product_type), target)) {
  if (!chip_) return;
  output_count_ = program_.output_types().size() - chip_->chip_.output_types(placed_).size();
  release_free_heap();  // The core's model makes graphs many times larger, and they are now gone.
}

Program PlacedProgram::compile(const Graph& graph, const Target& target) {
  if (!chip_) return {graph, target.compile};
  signature_ = signature_of(graph);
  placed_ = photonic::place_on_core(graph, chip_->hardware(), use_ == ChipUse::measure);
  if (target.is_whole_model) chip_->check_layer_patterns(placed_.layers);
  for (photonic::Product& product : placed_.products) product.layer.insert(0, part_);
  Graph whole = std::exchange(placed_.graph, {});
  if (use_ == ChipUse::measure)
    whole.set_outputs({whole.outputs().begin() + std::ssize(graph.outputs()), whole.outputs().end()});
  return {whole, target.compile};
}

std::vector<HostTensor> PlacedProgram::run(std::span<const HostTensor> arguments,
                                           const RunOptions& options) const {
  if (!chip_) return program_.run(arguments, options);
  std::vector<HostTensor> outputs = allocate_outputs(arguments, 0, output_count_);
  run_on_chip(arguments, outputs, options, true);
  return outputs;
}

void PlacedProgram::run_into(std::span<const HostTensor> arguments, std::span<const HostTensor> outputs,
                             const RunOptions& options) const {
  if (chip_) {
    run_on_chip(arguments, outputs, options, true);
  } else {
    program_.run_into(arguments, outputs, options);
  }
}

std::vector<photonic::Health> PlacedProgram::measure(std::span<const HostTensor> arguments,
                                                     const RunOptions& options) const {
  return health_of_run(arguments, options, true);
}

std::vector<photonic::Health> PlacedProgram::preview(std::span<const HostTensor> arguments,
                                                     const RunOptions& options) const {
  return health_of_run(arguments, options, false);
}

std::vector<photonic::Health> PlacedProgram::health_of_run(std::span<const HostTensor> arguments,
                                                           const RunOptions& options, bool counts) const {
  ensure(chip_ && use_ == ChipUse::measure, "only a program that was compiled to measure a chip does");
  std::vector<photonic::Health> report = run_on_chip(arguments, {}, options, counts);
  for (photonic::Health& health : report) health.product.layer.erase(0, part_.size());
  return report;
}

void PlacedProgram::rehearse(std::span<const HostTensor> arguments, const RunOptions& options) const {
  if (chip_) {
    run_on_chip(arguments, allocate_outputs(arguments, 0, output_count_), options, false);
  } else {
    program_.run(arguments, options);
  }
}

std::vector<photonic::Health> PlacedProgram::run_on_chip(std::span<const HostTensor> arguments,
                                                         std::span<const HostTensor> outputs,
                                                         const RunOptions& options, bool counts) const {
  const std::vector<HostTensor> readings =
      allocate_outputs(arguments, output_count_, program_.output_types().size());
  std::vector<HostTensor> all_outputs(outputs.begin(), outputs.end());
  all_outputs.insert(all_outputs.end(), readings.begin(), readings.end());

  const ForkSafeLock lock(chip_->mutex_);
  std::vector<HostTensor> all_arguments = chip_->chip_.arguments(placed_, chip_->next_);
  all_arguments.insert(all_arguments.begin(), arguments.begin(), arguments.end());
  if (counts) ++chip_->next_.draw;
  program_.run_into(all_arguments, all_outputs, options);
  try {
    return chip_->chip_.finish(placed_, readings, counts && use_ == ChipUse::adjust_gains);
  } catch (const std::runtime_error& failure) {
    throw ChipFailure(failure.what());
  }
}

std::vector<HostTensor> PlacedProgram::allocate_outputs(std::span<const HostTensor> arguments,
                                                        std::size_t first, std::size_t end) const {
  const std::vector<int64_t> sizes = bind_sizes(signature_, arguments);
  std::vector<HostTensor> outputs;
  for (const TensorType& type : std::span(program_.output_types()).subspan(first, end - first))
    outputs.push_back(HostTensor::uninitialized(type.element, evaluate(type.shape, {.symbols = sizes})));
  return outputs;
}

}  // namespace vitrail
