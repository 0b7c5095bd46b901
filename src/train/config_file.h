#pragma once

#include <optional>
#include <string>

#include "storage/files.h"
#include "train/options.h"

namespace vitrail {

/// The defaults, overridden by a TOML file whose keys are the settings' names, and then by `given`. If
/// `given` names another model than the file does, the file's shape is dropped with its model, and likewise
/// `set` with its hardware. Otherwise `set` is overridden key by key. If the file is a run's, and the
/// hardware file that it names is gone, the run's own copy stands in.
TrainOptions train_options(const std::optional<Path>& config_file, const GivenSettings& given);

/// The TOML from which `train_options` gives these options back.
std::string config_text(TrainOptions options);

}  // namespace vitrail
