#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "train/options.h"
#include "train/run_layout.h"

namespace vitrail {

/// What makes two commands the same run.
struct RunIdentity {
  RunIdentity(TrainOptions options, Digest data, std::optional<Digest> initial_weights,
              std::string hardware = "");

  Digest digest() const;

  std::vector<std::pair<std::string, SettingValue>> settings;  ///< Those that are fixed on resuming, by name.
  std::string data;
  std::string initial_weights;
  std::string hardware;  ///< As a file that stands alone; empty for a digital run.
};

/// One process's right to write a run directory, for the life of this object.
class RunDirectory {
 public:
  /// Accepts a directory that is missing, holds none of a run's names, or holds this run, which it locks.
  /// Rejects any other, and one that is in use. Writes nothing.
  RunDirectory(Path root, RunIdentity identity);

  const RunLayout& layout() const { return layout_; }
  Digest run() const { return identity_.digest(); }

  /// Creates and locks the directory if the run is new, and writes config.toml and any hardware.toml. Comes
  /// before any other write.
  void start(std::string_view config_text);

 private:
  void lock();
  void create();
  void check_names_are_free() const;
  void check_same_run();

  RunLayout layout_;
  RunIdentity identity_;
  std::optional<FileDescriptor> lock_;
};

}  // namespace vitrail
