#include "train/resolve.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "data/byte_tokenizer.h"
#include "driver/shared_chip.h"
#include "photonic/file/hardware_file.h"
#include "photonic/file/presets.h"
#include "support/error.h"
#include "train/run_layout.h"

namespace vitrail {
namespace {

struct Preset {
  std::string_view name;
  GptConfig shape;
};
constexpr std::array<Preset, 3> presets{{
    {"tiny", {.layers = 4, .width = 128, .heads = 4, .context = 64, .vocab = byte_vocab}},
    {"small", {.layers = 6, .width = 384, .heads = 6, .context = 256, .vocab = byte_vocab}},
    {"gpt2", {.layers = 12, .width = 768, .heads = 12, .context = 1024, .vocab = 50257}},
}};

struct ShapeOption {
  std::string_view flag;
  std::optional<int64_t> ModelOptions::* option;
  int64_t GptConfig::* size;
};
constexpr std::array<ShapeOption, 5> shape_options{
    {{"--layers", &ModelOptions::layers, &GptConfig::layers},
     {"--width", &ModelOptions::width, &GptConfig::width},
     {"--heads", &ModelOptions::heads, &GptConfig::heads},
     {"--context", &ModelOptions::context, &GptConfig::context},
     {"--vocab", &ModelOptions::vocab, &GptConfig::vocab}}};

ResolvedModel find_model(const std::string& source) {
  std::vector<std::string_view> names;
  for (const Preset& preset : presets) {
    if (preset.name == source) return {preset.shape};
    names.push_back(preset.name);
  }
  std::error_code unreadable;
  if (!std::filesystem::is_directory(source, unreadable)) {
    reject("the model '{}' is neither a preset ({}) nor a folder", source, fmt::join(names, ", "));
  }
  const ModelFolder folder(source);
  return {folder.shape(), folder};
}

std::string absolute_path(const Path& path) { return std::filesystem::absolute(path).string(); }

std::shared_ptr<SharedChip> resolve_chip(const ComputeOptions& compute, int64_t seed) {
  if (!compute.hardware.empty() && compute.hardware != "none" && compute.hardware != "host")
    return std::make_shared<SharedChip>(photonic::load_hardware(compute.hardware, compute.set), seed);
  if (!compute.set.empty()) reject("--set {} needs --hardware: a preset or a file", compute.set.front());
  return nullptr;
}

}  // namespace

ResolvedModel resolve_model(const ModelOptions& options) {
  ResolvedModel model = find_model(options.source);
  for (const auto& [flag, option, size] : shape_options) {
    const int64_t wanted = (options.*option).value_or(model.shape.*size);
    if (model.folder && wanted != model.shape.*size) {
      reject("{} is {}, but the model in {} has {}", flag, wanted, options.source, model.shape.*size);
    }
    model.shape.*size = wanted;
  }
  if (model.shape.width % model.shape.heads != 0) {
    reject("--heads {} does not divide --width {}", model.shape.heads, model.shape.width);
  }
  return model;
}

Corpus resolve_data(const std::vector<std::string>& paths, const Path& own_folder) {
  const auto is_output = [&](const Path& folder) {
    const RunLayout run{folder};
    std::error_code absent;
    return std::filesystem::equivalent(folder, own_folder, absent) ||
           (std::filesystem::exists(run.identity(), absent) && std::filesystem::exists(run.lock(), absent));
  };
  for (const std::string& path : paths) {
    std::error_code absent;
    if (std::filesystem::is_directory(path, absent) && is_output(path)) {
      reject("{} cannot be both the data and a run's or model's folder", path);
    }
  }
  return Corpus(paths, is_output);
}

Target resolve_target(const ComputeOptions& compute, int64_t seed) {
  const Machine machine = host_machine({.threads = static_cast<int>(compute.threads.value_or(0))});
  if (!host_can_run(machine)) reject("this processor cannot run programs for {}", machine.name);
  return {compute.precision == "bf16" ? DType::bf16 : DType::f32,
          {.machine = machine},
          resolve_chip(compute, seed)};
}

StepSettings resolve_step(const GptConfig& shape, const BatchOptions& batch, const Target& target) {
  const int64_t micro_batch = batch.micro_sequences.value_or(batch.sequences);
  if (batch.sequences % micro_batch != 0) {
    reject("--micro-batch {} does not divide --batch {}", micro_batch, batch.sequences);
  }
  return {.model = shape,
          .batch = batch.sequences,
          .micro_batch = micro_batch,
          .precision = target.product_type,
          .compile = target.compile,
          .chip = target.chip};
}

TrainOptions spelled_out(TrainOptions options, const ResolvedModel& model, const StepSettings& step) {
  constexpr int64_t longest_default_warmup = 100;
  for (std::string& path : options.data) path = absolute_path(path);
  options.out = absolute_path(options.out);
  if (model.folder) options.model.source = absolute_path(model.folder->path());
  for (const ShapeOption& one : shape_options) options.model.*one.option = model.shape.*one.size;
  options.batch.micro_sequences = step.micro_batch;
  options.warmup = options.warmup.value_or(std::min(options.steps / 10, longest_default_warmup));
  options.compute.threads = step.compile.machine.workers;
  if (step.chip &&
      std::ranges::count(photonic::presets(), step.chip->hardware().name, &photonic::Preset::name) == 0)
    options.compute.hardware = absolute_path(options.compute.hardware);
  return options;
}

}  // namespace vitrail
