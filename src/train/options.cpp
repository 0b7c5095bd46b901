#include "train/options.h"

#include <initializer_list>

#include "train/limits.h"

namespace vitrail {
namespace {

constexpr OnResume fixed = OnResume::fixed;
constexpr double most_steps = 1e9;
constexpr double most_beta = 0.999999;

SettingTable joined(std::initializer_list<SettingTable> parts) {
  SettingTable table;
  for (const SettingTable& part : parts) table.insert(table.end(), part.begin(), part.end());
  return table;
}

// clang-format off
SettingTable rows(ModelOptions& model) {
  return {
      {"model", &model.source, "A preset (tiny, small, gpt2), a run directory or its model folder"},
      {"layers", &model.layers, "Transformer blocks; this and the next four override a preset",
       {1, largest_model.layers}, fixed},
      {"width", &model.width, "Size of a token's vector", {1, largest_model.width}, fixed},
      {"heads", &model.heads, "Attention heads; they divide the width", {1, largest_model.heads}, fixed},
      {"context", &model.context, "Tokens in a sequence", {1, largest_model.context}, fixed},
      {"vocab", &model.vocab, "Vocabulary size, above the data's largest byte", {1, largest_model.vocab}, fixed},
  };
}

SettingTable rows(BatchOptions& batch) {
  return {
      {"batch", &batch.sequences, "Sequences in a step", {1, largest_batch}, fixed},
      {"micro_batch", &batch.micro_sequences, "Sequences in memory at once; divides the batch (default: all)",
       {1, largest_batch}},
  };
}

SettingTable rows(AdamWSettings& optimizer) {
  return {
      {"weight_decay", &optimizer.weight_decay, "AdamW's decay of matrices", {}, fixed},
      {"beta1", &optimizer.beta1, "AdamW's decay of the mean gradient", {0, most_beta}, fixed},
      {"beta2", &optimizer.beta2, "AdamW's decay of the mean squared gradient", {0, most_beta}, fixed},
      {"clip", &optimizer.clip, "Largest gradient norm; 0 turns clipping off", {}, fixed},
  };
}

SettingTable rows(ComputeOptions& compute) {
  return {
      {"precision", &compute.precision, "Of the matrix products; all else stays in fp32",
       {.words = {"fp32", "bf16"}}, fixed},
      {"device", &compute.device, "Where to compute", {.words = {"cpu"}}},
      {"threads", &compute.threads, "Workers (default: one for each core that this process may use)", {1, 1024}},
      {"hardware", &compute.hardware, "Run the matrix products on this photonic hardware (default: none)",
       {.empty_text = false}},
      {"set", &compute.set, "Override a key of the hardware, as in core.adc_bits=8; may be repeated"},
  };
}

Setting data_row(std::vector<std::string>& data) {
  return {"data", &data, "Text files, or folders of them; each byte is a token"};
}

Setting trained_model_row(std::string& model) { return {"model", &model, "A run directory or its model folder"}; }

}  // namespace

SettingTable table_of(ComputeOptions& options) { return rows(options); }

SettingTable table_of(TrainOptions& options) {
  return joined({
      {data_row(options.data), {"out", &options.out, "The run directory"}},
      rows(options.model),
      rows(options.batch),
      {
          {"steps", &options.steps, "Optimiser steps", {1, most_steps}, fixed},
          {"lr", &options.lr, "Peak learning rate; a cosine takes it to a tenth at the last step", {}, fixed},
          {"warmup", &options.warmup, "Steps of linear warm-up (default: a tenth of the steps, up to 100)",
           {0, most_steps}, fixed},
      },
      rows(options.optimizer),
      {
          {"seed", &options.seed, "Decides the initial weights, the order of the data and the hardware's noise",
           {0, most_seed}, fixed},
          {"eval_every", &options.eval_every, "Steps between validations; 0 validates at the end only",
           {0, most_steps}},
          {"eval_batches", &options.eval_batches, "Most batches in a validation; 0 keeps it a small share of the run",
           {0, most_steps}},
          {"checkpoint_every", &options.checkpoint_every, "Steps between checkpoints; 0 saves on stopping only",
           {0, most_steps}},
          {"keep", &options.keep, "Checkpoints to keep", {1, most_steps}},
      },
      rows(options.compute),
  });
}

SettingTable table_of(GenerateOptions& options) {
  return joined({
      {
          trained_model_row(options.model),
          {"prompt", &options.prompt, "The text to continue"},
          {"tokens", &options.tokens, "Tokens to add", {0, 1e9}},
          {"temperature", &options.temperature, "Divides the logits; 0 takes the likeliest token"},
          {"top_p", &options.top_p, "Samples among the likeliest tokens that hold this much probability", {0, 1}},
          {"seed", &options.seed, "Decides the samples and the hardware's noise", {0, most_seed}},
      },
      rows(options.compute),
  });
}

SettingTable table_of(EvaluateOptions& options) {
  return joined({
      {
          trained_model_row(options.model),
          data_row(options.data),
          {"batch", &options.batch, "Sequences in memory at once", {1, largest_batch}},
          {"eval_batches", &options.eval_batches, "Most batches to read, spread over the data (default: all)",
           {1, most_steps}},
          {"seed", &options.seed, "Decides the hardware's noise", {0, most_seed}},
      },
      rows(options.compute),
  });
}

SettingTable table_of(ExplainOptions& options) {
  return joined({
      rows(options.model),
      rows(options.batch),
      rows(options.compute),
      {
          {"measure", &options.measure, "Run a few steps, and show measured times beside the modelled ones"},
          {"no_tiling", &options.no_tiling, "Use one fixed tile size in place of constructed tiles"},
          {"no_fusion", &options.no_fusion, "Make every primitive a kernel of its own"},
          {"no_schedule", &options.no_schedule, "Put a barrier after each kernel in place of tile-level waits"},
      },
  });
}
// clang-format on

}  // namespace vitrail
