#include "photonic/chip/chip.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "photonic/chip/connection.h"
#include "photonic/rewrite/site.h"
#include "support/random_stream.h"

namespace vitrail::photonic {
namespace {

/// Clipping rate, signal power and error power.
constexpr std::size_t measurements = 3;

template <class T>
HostTensor scalar(DType type, T value) {
  HostTensor tensor(type, {});
  tensor.elements<T>()[0] = value;
  return tensor;
}

/// Goes half the way, in decibels, to the gain at which that peak would just have filled the ADC's range. A
/// real ADC hides how far a peak is past its range, so the gain falls by a fixed step then.
float next_gain(float gain, double peak, const Hardware& hardware) {
  constexpr double fall = 0.8;
  constexpr double quickest_rise = 2;
  if (!(peak > 0)) return gain;
  const double change = peak > 1 ? fall : std::min(1 / std::sqrt(peak), quickest_rise);
  return static_cast<float>(
      std::clamp(gain * change, std::min(1.0, hardware.core.gain), hardware.recipe.max_gain));
}

}  // namespace

double Health::snr_db() const { return 10 * std::log10(signal_power / error_power); }

Chip::Chip(Hardware hardware, int64_t seed) : hardware_(std::move(hardware)), seed_(seed) {
  if (!hardware_.driver.library.empty()) connection_ = std::make_shared<Connection>(hardware_, seed);
}

float Chip::gain_of(const Product& product) const {
  const auto found = hardware_.recipe.gain_control ? gains_.find(product.name()) : gains_.end();
  return found == gains_.end() ? static_cast<float>(hardware_.core.gain) : found->second;
}

std::vector<HostTensor> Chip::arguments(const Placed& placed, const Moment& moment) const {
  if (placed.products.empty()) return {};
  std::vector<HostTensor> arguments{scalar(DType::i64, moment.step)};
  if (connection_) arguments.push_back(scalar(DType::u64, connection_->handler()));
  for (const Product& product : placed.products) {
    const RandomStream stream(seed_, product.name());
    arguments.push_back(scalar(DType::u64, stream.branch(moment.step).bits(moment.draw)));
    if (hardware_.recipe.gain_control) arguments.push_back(scalar(DType::f32, gain_of(product)));
  }
  return arguments;
}

std::vector<TensorType> Chip::output_types(const Placed& placed) const {
  std::vector<TensorType> types;
  for (std::size_t product = 0; product < placed.products.size(); ++product) {
    if (hardware_.recipe.gain_control) types.push_back({DType::u32, {}});
    if (placed.measures) types.insert(types.end(), measurements, {DType::f32, {}});
  }
  return types;
}

std::vector<Health> Chip::finish(const Placed& placed, std::span<const HostTensor> outputs,
                                 bool adjust_gains) {
  if (connection_) connection_->check();
  std::vector<Health> report;
  auto next = [output = outputs.begin()]() mutable { return output++->elements<float>()[0]; };
  std::set<std::string> seen;
  for (const Product& product : placed.products) {
    const float gain = gain_of(product);
    const double peak = hardware_.recipe.gain_control ? next() / largest_reading(hardware_.core) : 0;
    const Health health = placed.measures ? Health{product, next(), next(), next(), gain} : Health{};
    // A product that is recomputed has its first's name.
    if (!seen.insert(product.name()).second) continue;
    if (placed.measures) report.push_back(health);
    if (hardware_.recipe.gain_control && adjust_gains)
      gains_[product.name()] = next_gain(gain, peak, hardware_);
  }
  return report;
}

}  // namespace vitrail::photonic
