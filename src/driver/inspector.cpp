#include "driver/inspector.h"

#include <algorithm>

#include "driver/graphs.h"
#include "driver/shared_chip.h"

namespace vitrail {
namespace {

/// Each product is worked out twice and stored, so a part of the micro-batch keeps to the memory that the run
/// has anyway. Its tokens must still fill a block of a weight's gradient.
int64_t sequences_to_read(const StepSettings& settings) {
  constexpr int64_t parts = 4;
  const int64_t for_a_block = ceil_div(settings.chip->hardware().core.block, settings.model.context);
  return std::min(std::max(settings.micro_batch / parts, for_a_block), settings.micro_batch);
}

Graph graph_of(StepSettings settings, int64_t sequences, Inspector::Scope scope) {
  settings.micro_batch = sequences;
  return scope == Inspector::Scope::forward ? loss_graph(settings) : gradient_graph(settings);
}

}  // namespace

Inspector::Inspector(const StepSettings& settings, Scope scope)
    : specs_(weight_specs(settings.model)),
      sequences_(sequences_to_read(settings)),
      program_(graph_of(settings, sequences_, scope), settings.target(), ChipUse::measure) {}

std::vector<photonic::Health> Inspector::measure(const NamedTensors& weights, const HostTensor& tokens,
                                                 const HostTensor& targets) const {
  return program_.measure(
      model_arguments(specs_, weights, copy_rows(tokens, 0, sequences_), copy_rows(targets, 0, sequences_)),
      {.flush_denormals = true});
}

}  // namespace vitrail
