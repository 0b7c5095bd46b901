#include "driver/shared_chip.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/error.h"
#include "support/fork.h"

namespace vitrail {

void SharedChip::begin(int64_t step, int64_t series) {
  constexpr int64_t draws_in_a_series = int64_t{1} << 32U;
  const ForkSafeLock lock(mutex_);
  next_ = {step, series * draws_in_a_series};
}

void SharedChip::advance() {
  const ForkSafeLock lock(mutex_);
  ++next_.step;
}

void SharedChip::check_layer_patterns(const std::vector<std::string>& layers) const {
  const auto check = [&](std::string_view key, const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) {
      if (std::ranges::any_of(layers, [&](const auto& layer) { return photonic::matches(pattern, layer); }))
        continue;
      reject("placement.{}: '{}' matches no layer; {}", key, pattern,
             layers.empty() ? "the model has no products"
                            : fmt::format("the layers are {}", fmt::join(layers, ", ")));
    }
  };
  check("layers", hardware().placement.layers);
  check("digital_layers", hardware().placement.digital_layers);
}

photonic::Gains SharedChip::gains() {
  const ForkSafeLock lock(mutex_);
  return chip_.gains();
}

void SharedChip::set_gains(photonic::Gains gains) {
  const ForkSafeLock lock(mutex_);
  chip_.set_gains(std::move(gains));
}

std::string describe(const photonic::Hardware& hardware) {
  return hardware.driver.library.empty()
             ? fmt::format("{}, simulated", hardware.name)
             : fmt::format("{}, through the driver {}", hardware.name, hardware.driver.library);
}

}  // namespace vitrail
