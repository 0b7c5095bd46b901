#pragma once

#include "photonic/calibration/response_fit.h"
#include "photonic/hardware.h"

namespace vitrail::photonic {

struct Calibration {
  Response response;
  int64_t readings = 0;
  int64_t clipped = 0;
  std::vector<std::string> warnings;  ///< Where the readings and the model part.
  Hardware hardware;                  ///< A `custom` core that answers as the readings do.
};

/// Fits a lab's CSV file of `expected` and `measured` sums. The preset or file `base`, if it is not empty,
/// and the overrides give what the readings cannot: the block, the operands' bits, the placement and the
/// recipe.
Calibration calibrate(const Path& csv, const std::string& base = {}, std::vector<std::string> overrides = {});

/// The hardware file, under comments that describe the fit.
std::string to_toml(const Calibration& calibration);

}  // namespace vitrail::photonic
