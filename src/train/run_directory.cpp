#include "train/run_directory.h"

#include <nlohmann/json.hpp>
#include <system_error>

#include "storage/json_file.h"
#include "train/hardware_difference.h"

namespace vitrail {
namespace {

namespace fs = std::filesystem;

/// A digital run keeps the first version, so that any release resumes it.
constexpr int64_t digital_version = 1;
constexpr int64_t run_version = 2;

bool is_taken(const Path& path) {
  std::error_code unreadable;
  return fs::exists(fs::symlink_status(path, unreadable));
}

Json json_of(const SettingValue& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

Json json_of(const RunIdentity& identity) {
  Json document{{"data", identity.data}, {"initial_weights", identity.initial_weights}};
  for (const auto& [name, value] : identity.settings) document["settings"][name] = json_of(value);
  if (!identity.hardware.empty()) document["hardware"] = identity.hardware;
  return document;
}

}  // namespace

RunIdentity::RunIdentity(TrainOptions options, Digest data, std::optional<Digest> initial_weights,
                         std::string hardware)
    : data(data.hex()),
      initial_weights(initial_weights ? initial_weights->hex() : "seeded"),
      hardware(std::move(hardware)) {
  for (const Setting& setting : table_of(options)) {
    if (setting.on_resume == OnResume::fixed) settings.emplace_back(setting.name, setting.value().value());
  }
}

Digest RunIdentity::digest() const { return Digest::of(to_json_line(json_of(*this))); }

RunDirectory::RunDirectory(Path root, RunIdentity identity)
    : layout_{std::move(root)}, identity_(std::move(identity)) {
  if (is_taken(layout_.identity())) {
    check_same_run();
    lock();
  } else {
    check_names_are_free();
  }
}

void RunDirectory::start(std::string_view config_text) {
  if (!lock_) create();
  if (!identity_.hardware.empty()) replace_file(layout_.hardware(), identity_.hardware);
  replace_file(layout_.config(), config_text);
}

void RunDirectory::lock() {
  lock_ = try_lock(layout_.lock());
  if (!lock_) reject("{} is in use by another process", layout_.root.string());
}

void RunDirectory::create() {
  try {
    make_directory(layout_.root);
    lock();
  } catch (const std::system_error& error) {
    reject("{}", error.what());  // The path is the user's choice, and no work is lost yet.
  }
  // Another process may have come, and even gone, since this one looked.
  if (is_taken(layout_.identity())) reject("{} was taken by another process", layout_.root.string());
  check_names_are_free();
  Json document = json_of(identity_);
  document["format_version"] = identity_.hardware.empty() ? digital_version : run_version;
  write_json(layout_.identity(), document);
}

void RunDirectory::check_names_are_free() const {
  const std::string root = layout_.root;
  if (is_taken(root) && !fs::is_directory(root)) reject("--out {} is not a directory", root);
  std::vector<Path> paths{layout_.config(), layout_.metrics(), layout_.checkpoints(), layout_.model()};
  if (!identity_.hardware.empty()) paths.insert(paths.end(), {layout_.hardware(), layout_.health()});
  for (const Path& path : paths) {
    if (is_taken(path)) {
      reject("{} is not a run directory, and a run would overwrite its {}; choose another --out", root,
             path.filename().string());
    }
  }
}

void RunDirectory::check_same_run() {
  const auto refuse = [&](const std::string& difference) {
    reject("{} holds a different run: {}; choose another --out", layout_.root.string(), difference);
  };
  read_json(layout_.identity(), [&](const Json& stored) {
    check_format_version(layout_.identity(), stored.at("format_version"), run_version);
    for (const auto& [name, value] : identity_.settings) {
      const Json& old_value = stored.at("settings").at(name);
      if (old_value != json_of(value)) {
        refuse(fmt::format("it has {} = {}, not {}", name, to_json_line(old_value),
                           to_json_line(json_of(value))));
      }
    }
    if (stored.at("data") != identity_.data) refuse("it was trained on other data");
    if (stored.at("initial_weights") != identity_.initial_weights) refuse("it started from other weights");
    const std::string hardware = stored.value("hardware", "");
    if (const auto difference = hardware_difference(hardware, identity_.hardware)) refuse(*difference);
    identity_.hardware = hardware;  // The checkpoints know the run by the text that it started with.
  });
}

}  // namespace vitrail
