#pragma once

#include "driver/step_settings.h"
#include "graph/graph.h"

/// The graphs of a model's programs. Each list of tensors by weight is in the order of `weight_specs`.
namespace vitrail {

/// Takes weights, tokens and targets. Returns the summed loss.
Graph loss_graph(const StepSettings& settings);

/// Takes weights, tokens and targets. Returns the gradients of the mean loss.
Graph gradient_graph(const StepSettings& settings);

/// A micro-batch other than the last. Takes weights, tokens, targets, the gradients so far and whether to
/// keep them. Updates those gradients, and returns its share of the batch's mean loss.
Graph accumulation_graph(const StepSettings& settings);

/// The last micro-batch and the update. Takes weights, tokens, targets, the gradients so far if there are
/// several micro-batches, both moments, the step and the learning rate. Returns its share of the loss, and
/// the gradient norm.
Graph step_graph(const StepSettings& settings);

/// Takes weights, and tokens of any length up to the context. Returns the next token's logits.
Graph prediction_graph(const GptConfig& model);

/// The tensors in the order that these graphs take them. Rejects a missing one.
void append_by_weight(std::vector<HostTensor>& arguments, const std::vector<WeightSpec>& specs,
                      const NamedTensors& tensors);

/// Some of the sequences of a batch of tokens.
HostTensor copy_rows(const HostTensor& batch, int64_t first, int64_t count);

/// The arguments with which every graph of a batch begins.
std::vector<HostTensor> model_arguments(const std::vector<WeightSpec>& specs, const NamedTensors& weights,
                                        const HostTensor& tokens, const HostTensor& targets);

}  // namespace vitrail
