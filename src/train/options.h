#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/adamw_settings.h"
#include "train/settings.h"

// What each command can be asked. The tables in options.cpp describe every field and give its limits.

namespace vitrail {

inline constexpr double most_seed = 9007199254740991;  // 2^53 - 1, which every JSON reader holds exactly.

struct ModelOptions {
  std::string source = "tiny";  ///< A preset, a model folder or a run directory.
  std::optional<int64_t> layers;
  std::optional<int64_t> width;
  std::optional<int64_t> heads;
  std::optional<int64_t> context;
  std::optional<int64_t> vocab;
};

struct BatchOptions {
  int64_t sequences = 12;
  std::optional<int64_t> micro_sequences;
};

struct ComputeOptions {
  std::string precision = "fp32";
  std::string device = "cpu";
  std::optional<int64_t> threads;
  std::string hardware;          ///< A preset or a file. Empty, "none" and "host" mean digital.
  std::vector<std::string> set;  ///< "table.key=value", over the hardware's own.
};

struct TrainOptions {
  std::vector<std::string> data;
  std::string out;
  ModelOptions model;
  BatchOptions batch;
  int64_t steps = 2000;
  double lr = 1e-3;
  std::optional<int64_t> warmup;
  AdamWSettings optimizer;
  int64_t seed = 0;
  int64_t eval_every = 250;
  int64_t eval_batches = 0;
  int64_t checkpoint_every = 500;
  int64_t keep = 3;
  ComputeOptions compute;
};

struct GenerateOptions {
  std::string model;
  std::string prompt;
  int64_t tokens = 200;
  double temperature = 0.8;
  double top_p = 1;
  int64_t seed = 0;
  ComputeOptions compute;
};

struct EvaluateOptions {
  std::string model;
  std::vector<std::string> data;
  int64_t batch = 8;
  std::optional<int64_t> eval_batches;
  int64_t seed = 0;
  ComputeOptions compute;
};

struct ExplainOptions {
  ModelOptions model;
  BatchOptions batch;
  ComputeOptions compute;
  bool measure = false;
  bool no_tiling = false;
  bool no_fusion = false;
  bool no_schedule = false;
};

/// The rows point into `options`.
SettingTable table_of(ComputeOptions& options);
SettingTable table_of(TrainOptions& options);
SettingTable table_of(GenerateOptions& options);
SettingTable table_of(EvaluateOptions& options);
SettingTable table_of(ExplainOptions& options);

/// The defaults, overridden by what is given.
template <class Options>
Options options_from(const GivenSettings& given) {
  Options options;
  assign(table_of(options), given);
  return options;
}

/// Rejects options that hold a value outside their table's limits.
template <class Options>
void check_options(Options options) {
  check_values(table_of(options));
}

}  // namespace vitrail
