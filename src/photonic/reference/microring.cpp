#include <algorithm>

#include "photonic/link_budget.h"
#include "photonic/reference/simulator.h"

namespace vitrail::photonic::reference {
namespace {

/// A lossless ring between two waveguides, with equal couplers.
class Ring {
 public:
  Ring(double linewidth_nm, double period_nm)
      : period_nm_(period_nm),
        half_width_(std::sin(pi * linewidth_nm / (2 * period_nm))),
        self_coupling_(std::hypot(half_width_, 1) - half_width_) {}

  /// The share of the power that goes past the ring, this far from its resonance.
  double through(double detuning_nm) const {
    const Field round_trip = shifted(1, 2 * pi * detuning_nm / period_nm_);
    return std::norm(self_coupling_ * (1.0 - round_trip) /
                     (1.0 - (self_coupling_ * self_coupling_ * round_trip)));
  }

  /// The inverse, or the furthest detuning if none lets that much through.
  double detuning_nm(double through) const {
    const double sine = through < 1 ? half_width_ * std::sqrt(through / (1 - through)) : 1;
    return std::asin(std::min(sine, 1.0)) * period_nm_ / pi;
  }

 private:
  double period_nm_;
  double half_width_;
  double self_coupling_;
};

/// Each input is the power of one wavelength. A column's rings drop a part of each to one detector, and the
/// rest reaches the other.
class MicroringSimulator final : public Simulator {
 public:
  MicroringSimulator(const Hardware& hardware, int64_t seed) : Simulator(hardware, seed) {
    if (!rings().linewidth_nm) return;
    const double ample_nm =
        std::max(1000 * *rings().linewidth_nm, 4 * block() * rings().channel_spacing_nm.value_or(0));
    ring_.emplace(*rings().linewidth_nm, rings().free_spectral_range_nm.value_or(ample_nm));
    calibrate();
  }

 private:
  const Microring& rings() const { return devices().microring; }
  double wanted_through(double level) const { return (1 + (ring_weight_span(rings()) * level)) / 2; }

  /// The share of a channel that gets past all rings but its own.
  double past_others(int64_t channel, const std::vector<double>& detunings_nm) const {
    if (!rings().channel_spacing_nm) return 1;
    double through = 1;
    for (int64_t other = 0; other < block(); ++other) {
      if (other == channel) continue;
      through *= ring_->through(((other - channel) * *rings().channel_spacing_nm) + detunings_nm[other]);
    }
    return through;
  }

  /// Finds what the other rings take of each channel while all weights are 0. Making up for it moves those
  /// rings a little, so it repeats until they settle.
  void calibrate() {
    past_resting_.assign(block(), 1);
    std::vector<double> detunings_nm(block());
    for (int round = 0; round < 8; ++round) {
      for (int64_t c = 0; c < block(); ++c)
        detunings_nm[c] = ring_->detuning_nm(wanted_through(0) / past_resting_[c]);
      for (int64_t c = 0; c < block(); ++c) past_resting_[c] = past_others(c, detunings_nm);
    }
  }

  /// The share of each channel that gets past a whole column.
  std::vector<double> transmission(int64_t port) const {
    std::vector<double> through(block());
    for (int64_t c = 0; c < block(); ++c) through[c] = wanted_through(weight(c, port));
    if (!ring_) return through;

    const double warming_nm =
        rings().shift_nm_per_k * devices().drift.kelvin_per_step * steps_since_calibration();
    std::vector<double> detunings_nm(block());
    for (int64_t c = 0; c < block(); ++c) {
      detunings_nm[c] = ring_->detuning_nm(through[c] / past_resting_[c]) + warming_nm +
                        deviation(resonance_variation(devices()), {c, port});
    }
    for (int64_t c = 0; c < block(); ++c)
      through[c] = ring_->through(detunings_nm[c]) * past_others(c, detunings_nm);
    return through;
  }

  void tune() override {
    columns_.clear();
    for (int64_t port = 0; port < used_columns(); ++port) columns_.push_back(transmission(port));
  }

  /// Sends the inputs of one sign, since a power cannot be negative.
  std::vector<double> pass(std::span<const double> input, double sign, double laser) {
    const double channel_mw = detector_mw() / block();
    std::vector<double> sums;
    for (const std::vector<double>& through : columns_) {
      Powers light;
      for (int64_t c = 0; c < block(); ++c) {
        const double entering_mw = laser * channel_mw * std::max(0.0, sign * input[c]);
        light.plus_mw += entering_mw * through[c];
        light.minus_mw += entering_mw * (1 - through[c]);
      }
      sums.push_back(detect(light) / (channel_mw * ring_weight_span(rings())));
    }
    return sums;
  }

  std::vector<double> respond(std::span<const double> input) override {
    // With one conversion, the two signs run at the same time, on twin banks.
    const bool is_apart = rings().conversions == 2;
    const double laser = flicker();
    std::vector<double> sums = pass(input, 1, laser);
    const std::vector<double> negative = pass(input, -1, is_apart ? flicker() : laser);
    for (int64_t port = 0; port < used_columns(); ++port) {
      sums[port] = is_apart ? convert(sums[port], port) - convert(negative[port], port)
                            : convert(sums[port] - negative[port], port);
    }
    return sums;
  }

  std::optional<Ring> ring_;
  std::vector<double> past_resting_;
  std::vector<std::vector<double>> columns_;
};

}  // namespace

std::unique_ptr<Reference> make_microring(const Hardware& hardware, int64_t seed) {
  return std::make_unique<MicroringSimulator>(hardware, seed);
}

}  // namespace vitrail::photonic::reference
