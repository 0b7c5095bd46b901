#include "train/model_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "data/byte_tokenizer.h"
#include "photonic/description.h"
#include "storage/json_file.h"
#include "storage/safetensors.h"
#include "train/limits.h"
#include "train/run_layout.h"

namespace vitrail {
namespace {

constexpr const char* config_name = "config.json";
constexpr const char* weights_name = "model.safetensors";
constexpr const char* gains_name = "hardware_gains.json";
constexpr int64_t gains_version = 1;
constexpr const char* version_key = "vitrail_format_version";
constexpr int64_t folder_version = 1;

struct SizeField {
  const char* key;
  int64_t GptConfig::* member;
};
constexpr std::array<SizeField, 5> size_fields{{{"n_layer", &GptConfig::layers},
                                                {"n_embd", &GptConfig::width},
                                                {"n_head", &GptConfig::heads},
                                                {"n_positions", &GptConfig::context},
                                                {"vocab_size", &GptConfig::vocab}}};

/// The fields that choose the arithmetic. These are also transformers' defaults, so a file may leave them
/// out.
Json architecture(const GptConfig& shape) {
  return {{"activation_function", "gelu_new"},
          {"layer_norm_epsilon", 1e-5},
          {"n_inner", 4 * shape.width},
          {"scale_attn_weights", true},
          {"scale_attn_by_inverse_layer_idx", false},
          {"add_cross_attention", false},
          {"tie_word_embeddings", true}};
}

GptConfig parse_config(const Path& file, const Json& config) {
  const Json version = config.value(version_key, Json(folder_version));
  check_format_version(file, version.is_number_integer() ? version.get<int64_t>() : 0, folder_version);
  const auto field = [&](const std::string& key) { return config.value(key, Json()); };
  const auto refuse = [&](const std::string& key, const std::string& expected) {
    reject("{}: {} is {}, and must be {}", file.string(), key,
           config.contains(key) ? to_json_line(field(key)) : "missing", expected);
  };
  if (field("model_type") != "gpt2") refuse("model_type", R"("gpt2")");

  GptConfig shape;
  for (const auto& [key, member] : size_fields) {
    const Json size = field(key);
    if (!size.is_number_integer() || size < 1 || size > largest_model.*member) {
      refuse(key, fmt::format("a whole number from 1 to {}", largest_model.*member));
    }
    shape.*member = size;
  }
  if (shape.width % shape.heads != 0) refuse("n_head", "a divisor of n_embd");

  const Json supported = architecture(shape);
  for (const auto& item : supported.items()) {
    const bool is_default =
        !config.contains(item.key()) || (item.key() == "n_inner" && field("n_inner").is_null());
    if (!is_default && field(item.key()) != item.value()) refuse(item.key(), to_json_line(item.value()));
  }
  return shape;
}

Path find_model_folder(const Path& path) {
  if (path.empty()) reject("a model is required: give a run directory or its model folder");
  std::error_code unreadable;
  if (!std::filesystem::is_directory(path, unreadable)) {
    reject("there is no folder {}; give a run directory or its model folder", path.string());
  }
  const RunLayout run{path};
  if (!std::filesystem::exists(run.identity(), unreadable)) return path;
  if (!std::filesystem::exists(run.model() / config_name, unreadable)) {
    reject("the run in {} has saved no model yet", path.string());
  }
  return run.model();
}

/// The starting gain, and the settings that decide how large a sum is beside the ADC's range. Bits and noise
/// hardly do, so a sweep of those starts from the same gains at every point.
Json what_gains_depend_on(const photonic::Hardware& hardware) {
  const Json settings = photonic::describe_as_json(hardware).at("settings");
  Json chosen;
  for (const char* key : {"kind", "block", "gain", "scale_format"})
    chosen["core"][key] = settings.at("core").at(key);
  for (const char* key : {"scaling", "hadamard", "hadamard_size"})
    chosen["recipe"][key] = settings.at("recipe").at(key);
  return chosen;
}

}  // namespace

ModelFolder::ModelFolder(const Path& path) : path_(find_model_folder(path)) {
  const Path file = path_ / config_name;
  read_json(file, [&](const Json& config) { shape_ = parse_config(file, config); });
  check_byte_tokenizer(path_);
}

NamedTensors ModelFolder::read_weights() const {
  check_weights_fit(shape_);
  NamedTensors weights = read_safetensors(path_ / weights_name);
  check_weight_shapes(path_ / weights_name, shape_, weights);
  return weights;
}

Digest ModelFolder::weights_digest() const { return digest_file(path_ / weights_name); }

void ModelFolder::load_gains(SharedChip& chip) const {
  const photonic::Recipe& recipe = chip.hardware().recipe;
  const Path file = path_ / gains_name;
  if (!recipe.gain_control || !std::filesystem::exists(file)) return;
  read_json(file, [&](const Json& stored) {
    check_format_version(file, stored.at("format_version"), gains_version);
    if (stored.at("hardware") != what_gains_depend_on(chip.hardware())) return;
    photonic::Gains gains = stored.at("gains");
    for (auto& [product, gain] : gains) {
      if (gain <= 0) reject("{}: the gain of '{}' is {}, and must be above 0", file.string(), product, gain);
      gain = std::min(gain, static_cast<float>(recipe.max_gain));
    }
    chip.set_gains(std::move(gains));
  });
}

void ModelFolder::write(const Path& folder, const GptConfig& shape, const NamedTensors& weights) {
  Json config = architecture(shape);
  for (const auto& [key, member] : size_fields) config[key] = shape.*member;
  // Left out, dropout would default to 0.1, and the special tokens to one of GPT-2's own vocabulary.
  config.update({{version_key, folder_version},
                 {"model_type", "gpt2"},
                 {"architectures", {"GPT2LMHeadModel"}},
                 {"attn_pdrop", 0.0},
                 {"embd_pdrop", 0.0},
                 {"resid_pdrop", 0.0},
                 {"bos_token_id", nullptr},
                 {"eos_token_id", nullptr}});
  make_directory(folder);
  write_safetensors(folder / weights_name, weights);
  write_byte_tokenizer(folder, shape.context);
  write_json(folder / config_name, config);  // Last, since readers look for it first.
}

void ModelFolder::write_gains(const Path& folder, const photonic::Gains& gains,
                              const photonic::Hardware& hardware) {
  if (gains.empty()) return;
  make_directory(folder);
  write_json(
      folder / gains_name,
      {{"format_version", gains_version}, {"hardware", what_gains_depend_on(hardware)}, {"gains", gains}});
}

bool ModelFolder::has_weights(const Path& folder) { return std::filesystem::exists(folder / weights_name); }

void check_weight_shapes(const Path& file, const GptConfig& shape, const NamedTensors& tensors) {
  NamedTensors unexpected = tensors;
  for (const WeightSpec& spec : weight_specs(shape)) {
    const auto found = unexpected.extract(spec.name);
    if (found.empty()) reject("{} lacks the tensor '{}'", file.string(), spec.name);
    const HostTensor& tensor = found.mapped();
    if (tensor.type() != DType::f32 || tensor.shape() != spec.shape) {
      reject("{}: tensor '{}' is {} [{}], and the model needs f32 [{}]", file.string(), spec.name,
             name_of(tensor.type()), fmt::join(tensor.shape(), ", "), fmt::join(spec.shape, ", "));
    }
  }
  if (!unexpected.empty()) {
    reject("{} has the tensor '{}', which the model lacks", file.string(), unexpected.begin()->first);
  }
}

}  // namespace vitrail
