#include "train/checkpoints.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "storage/safetensors.h"
#include "train/model_folder.h"

namespace vitrail {
namespace {

namespace fs = std::filesystem;

constexpr int64_t version_without_gains = 1;
constexpr int64_t manifest_version = 2;
constexpr const char* manifest_name = "manifest.json";
constexpr std::string_view folder_prefix = "step-";

struct Part {
  const char* file;
  NamedTensors TrainingState::* tensors;
};
constexpr std::array<Part, 3> parts{{{"weights.safetensors", &TrainingState::weights},
                                     {"first_moments.safetensors", &TrainingState::first_moments},
                                     {"second_moments.safetensors", &TrainingState::second_moments}}};

std::string checksum_of(Json manifest) {
  manifest.erase("checksum");
  return Digest::of(to_json_line(manifest)).hex();
}

}  // namespace

Path Checkpoints::path_of(int64_t step) const {
  return folder_ / fmt::format("{}{:08}", folder_prefix, step);
}

std::vector<int64_t> Checkpoints::steps_newest_first() const {
  std::vector<int64_t> steps;
  if (!fs::is_directory(folder_)) return steps;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(folder_prefix) || !entry.is_directory()) continue;
    int64_t step = 0;
    std::from_chars(name.data() + folder_prefix.size(), name.data() + name.size(), step);
    if (entry.path() == path_of(step)) steps.push_back(step);  // Not a user's "step-00000100.best".
  }
  std::ranges::sort(steps, std::greater());
  return steps;
}

Checkpoint Checkpoints::load(int64_t step) const {
  const Path manifest_path = path_of(step) / manifest_name;
  if (!is_finished(step)) reject("it has no manifest, so its save was cut short");
  Checkpoint checkpoint;
  read_json(manifest_path, [&](const Json& manifest) {
    check_format_version(manifest_path, manifest.at("format_version"), manifest_version);
    if (manifest.at("checksum") != checksum_of(manifest)) reject("{} fails its checksum", manifest_name);
    checkpoint.record = manifest.at("metrics");
    checkpoint.arithmetic = manifest.at("arithmetic");
    checkpoint.gains = manifest.value("gains", photonic::Gains());
    if (manifest.at("run") != run_.hex()) reject("it belongs to another run");
    if (checkpoint.record.step != step) reject("it holds step {}", checkpoint.record.step);
    for (const auto& [file, tensors] : parts) {
      const Path path = path_of(step) / file;
      if (manifest.at("files").at(file).at("xxh3_128") != digest_file(path).hex()) {
        reject("{} fails its checksum", file);
      }
      checkpoint.state.*tensors = read_safetensors(path);
      check_weight_shapes(path, model_, checkpoint.state.*tensors);
    }
  });
  return checkpoint;
}

std::optional<Checkpoint> Checkpoints::load_newest(
    const std::function<void(const std::string&)>& on_unusable) {
  for (const int64_t step : steps_newest_first()) {
    try {
      return load(step);
    } catch (const NewerFormatError&) {
      throw;
    } catch (const UserError& damage) {
      unusable_.push_back(step);
      on_unusable(fmt::format("the checkpoint {} is damaged: {}", path_of(step).string(), damage.what()));
    }
  }
  return std::nullopt;
}

void Checkpoints::save(const Checkpoint& checkpoint) {
  const Path path = path_of(checkpoint.record.step);
  make_directory(path);
  remove_file(path / manifest_name);  // A damaged checkpoint may be here.
  Json manifest{{"format_version", checkpoint.gains.empty() ? version_without_gains : manifest_version},
                {"run", run_.hex()},
                {"metrics", checkpoint.record},
                {"arithmetic", checkpoint.arithmetic}};
  if (!checkpoint.gains.empty()) manifest["gains"] = checkpoint.gains;
  for (const auto& [file, tensors] : parts) {
    manifest["files"][file]["xxh3_128"] = write_safetensors(path / file, checkpoint.state.*tensors).hex();
  }
  manifest["checksum"] = checksum_of(manifest);
  write_json(path / manifest_name, manifest);
  std::erase(unusable_, checkpoint.record.step);
}

bool Checkpoints::is_finished(int64_t step) const { return fs::exists(path_of(step) / manifest_name); }

bool Checkpoints::has_later_than(int64_t step) const {
  return std::ranges::any_of(unusable_, [&](int64_t other) { return other > step && is_finished(other); });
}

void Checkpoints::prune(int64_t keep) {
  int64_t kept = 0;
  for (const int64_t step : steps_newest_first()) {
    const bool is_usable = is_finished(step) && std::ranges::count(unusable_, step) == 0;
    const bool is_ahead = is_finished(step) && kept == 0;
    if (is_usable && kept < keep) {
      ++kept;
    } else if (!is_ahead) {
      remove(step);
    }
  }
}

void Checkpoints::remove(int64_t step) const {
  const Path path = path_of(step);
  if (!fs::is_symlink(path)) {  // What a link points to is the user's.
    remove_file(path / manifest_name);
    for (const Part& part : parts) remove_file(path / part.file);
  }
  if (fs::is_symlink(path) || fs::is_empty(path)) fs::remove(path);
}

}  // namespace vitrail
