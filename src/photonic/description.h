#pragma once

#include "photonic/hardware.h"
#include "storage/json_file.h"

namespace vitrail::photonic {

/// Every setting as TOML that loads, and then what follows from them, in comments.
std::string describe(const Hardware& hardware);

/// The same, as `name`, `settings` by table, `converters` and `link_budget`.
Json describe_as_json(const Hardware& hardware);

}  // namespace vitrail::photonic
