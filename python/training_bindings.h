#pragma once

#include <nanobind/nanobind.h>

namespace vitrail {

/// Adds `train`, `generate` and `evaluate`, which take the settings by name and return their result as JSON.
void bind_training(nanobind::module_& module);

}  // namespace vitrail
