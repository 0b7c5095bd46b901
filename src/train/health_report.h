#pragma once

#include <string>
#include <vector>

#include "photonic/chip/chip.h"
#include "storage/json_file.h"

namespace vitrail {

/// How one product fared on a chip.
struct ProductHealth {
  std::string layer;
  std::string kind;  ///< Such as "forward", "weight gradient" or "scores".
  double clipping_rate = 0;
  double snr_db = 0;
  double gain = 1;
};

/// In the order of the products. Empty without hardware.
using HealthReport = std::vector<ProductHealth>;

HealthReport report_of(const std::vector<photonic::Health>& measured);

/// A figure that is not finite becomes null, and comes back as NaN.
void to_json(Json& json, const ProductHealth& health);
void from_json(const Json& json, ProductHealth& health);

/// On one line: the `count` products with the lowest signal-to-noise ratios, and any other that clips most.
std::string describe_worst(const HealthReport& report, std::size_t count);

/// A line for each layer, under a heading. The last has no line break.
std::string table_by_layer(const HealthReport& report);

}  // namespace vitrail
