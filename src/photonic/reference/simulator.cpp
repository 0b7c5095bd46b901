#include "photonic/reference/simulator.h"

#include <algorithm>

#include "photonic/link_budget.h"
#include "photonic/rewrite/noise.h"
#include "support/error.h"

namespace vitrail::photonic::reference {

Simulator::Simulator(Hardware hardware, int64_t seed) : hardware_(std::move(hardware)), random_(seed) {
  if (const auto budget = link_budget(hardware_)) {
    detector_mw_ = budget->detector_mw;
    oscillator_mw_ = budget->oscillator_mw;
  }
}

void Simulator::load(std::span<const double> weights, int64_t channels, int64_t columns) {
  const int64_t ports = hardware_.core.tile_columns();
  if (channels < 0 || channels > block() || columns < 0 || columns > ports) {
    reject("a tile of {} x {} weights does not fit a core of {} x {}", channels, columns, block(), ports);
  }
  if (std::ssize(weights) != channels * columns) {
    reject("{} weights do not make a tile of {} x {}", weights.size(), channels, columns);
  }
  weights_.assign(ports * block(), 0);
  for (int64_t i = 0; i < std::ssize(weights); ++i)
    weights_[(i % columns * block()) + (i / columns)] = weights[i];
  used_channels_ = channels;
  used_columns_ = columns;
  step_.reset();
}

std::vector<double> Simulator::read(std::span<const double> input, int64_t step, double gain) {
  if (weights_.empty()) reject("the core has no tile to read");
  if (std::ssize(input) != used_channels_) {
    reject("the tile has {} channels, and the input has {}", used_channels_, input.size());
  }
  gain_ = gain;
  // Each calibration brings new ones.
  if (fixed_normals_.size() > 1U << 20U) fixed_normals_.clear();
  if (std::exchange(step_, step) != step) tune();
  std::vector<double> padded(input.begin(), input.end());
  padded.resize(block());
  return respond(padded);
}

int64_t Simulator::steps_since_calibration() const { return *step_ % calibration_period(devices().drift); }

double Simulator::deviation(const Variation& variation, std::vector<int64_t> device) const {
  const auto draw = [&](double spread) {
    if (spread == 0) return 0.0;
    const auto [entry, is_new] =
        fixed_normals_.try_emplace(Digest::of(std::as_bytes(std::span(device))).add(variation.name));
    if (is_new) entry->second = fixed_normal(devices().chip_seed, variation.name, device);
    return spread * entry->second;
  };
  const double fixed = draw(variation.fixed);
  device.push_back(*step_ / calibration_period(devices().drift));
  return fixed + draw(variation.per_step * steps_since_calibration());
}

double Simulator::noise(double deviation) { return deviation == 0 ? 0 : deviation * normal_(random_); }

double Simulator::flicker() {
  const Receiver& receiver = devices().receiver;
  if (!devices().link.laser_mw || !receiver.rin_db_per_hz) return 1;
  const double per_hz = std::pow(10, *receiver.rin_db_per_hz / 10);
  return std::max(0.0, 1 + noise(std::sqrt(per_hz * *receiver.bandwidth_ghz * 1e9)));
}

double Simulator::current_noise(double amperes_squared_per_hz) {
  if (!devices().link.laser_mw) return 0;
  const Receiver& receiver = devices().receiver;
  const double amperes = noise(std::sqrt(amperes_squared_per_hz * *receiver.bandwidth_ghz * 1e9));
  return amperes / receiver.responsivity_a_per_w * 1e3;
}

double Simulator::photocurrent(double light_mw) {
  return light_mw +
         current_noise(2 * electron_charge * devices().receiver.responsivity_a_per_w * light_mw * 1e-3);
}

double Simulator::amplified(double current) {
  const Receiver& receiver = devices().receiver;
  const double dark = 2 * electron_charge * receiver.dark_current_na * 1e-9;
  const double load = receiver.load_ohm ? 4 * boltzmann * receiver.temperature_k / *receiver.load_ohm : 0;
  return current + current_noise(dark + dark + load);
}

double Simulator::convert(double sum, int64_t port) {
  sum *= 1 + deviation(gain_variation(devices()), {port});
  sum += deviation(offset_variation(devices()), {port});
  if (!hardware_.core.adc_bits) return sum;
  const auto top = static_cast<double>(largest_code(*hardware_.core.adc_bits));
  const double adc_step = block() / gain_ / top;
  return adc_step *
         std::clamp(std::nearbyint((sum / adc_step) + noise(hardware_.noise.readout_lsb)), -top, top);
}

}  // namespace vitrail::photonic::reference
