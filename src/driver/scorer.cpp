#include "driver/scorer.h"

#include "driver/graphs.h"

namespace vitrail {

Scorer::Scorer(const StepSettings& settings, ChipUse use)
    : specs_(weight_specs(settings.model)),
      weight_bytes_(parameter_count(settings.model) * size_of(DType::f32)),
      program_(loss_graph(settings), settings.target(), use) {}

double Scorer::loss_sum(const NamedTensors& weights, const HostTensor& tokens, const HostTensor& targets) {
  return program_.run(model_arguments(specs_, weights, tokens, targets), {.flush_denormals = true})[0].get(0);
}

}  // namespace vitrail
