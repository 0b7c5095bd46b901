#pragma once

#include <random>
#include <unordered_map>

#include "photonic/reference/optics.h"
#include "photonic/reference/reference.h"
#include "photonic/variation.h"
#include "support/digest.h"

namespace vitrail::photonic::reference {

/// What all kinds of core share: the tile, the laser, the receiver and the ADC.
class Simulator : public Reference {
 public:
  Simulator(Hardware hardware, int64_t seed);

  void load(std::span<const double> weights, int64_t channels, int64_t columns) final;
  std::vector<double> read(std::span<const double> input, int64_t step, double gain) final;

 protected:
  /// Works out the devices' state. It runs ahead of a read whose weights or step are new.
  virtual void tune() {}
  /// Takes a whole block of inputs, and gives a result for each of the `used_columns()`.
  virtual std::vector<double> respond(std::span<const double> input) = 0;

  const Hardware& hardware() const { return hardware_; }
  const Devices& devices() const { return hardware_.devices; }
  int64_t block() const { return hardware_.core.block; }
  int64_t used_columns() const { return used_columns_; }
  double weight(int64_t channel, int64_t port) const { return weights_[(port * block()) + channel]; }

  int64_t steps_since_calibration() const;
  /// How far off one device is at this step.
  double deviation(const Variation& variation, std::vector<int64_t> device) const;
  double noise(double deviation);

  /// The light that the link budget leaves for one output, and for its local oscillator.
  double detector_mw() const { return detector_mw_; }
  double oscillator_mw() const { return oscillator_mw_; }
  /// The laser's power during one pass, relative to its mean.
  double flicker();

  /// Currents are given as the light, in mW, that would cause them. This one has shot noise.
  double photocurrent(double light_mw);
  /// Adds the dark currents' and the load's noise.
  double amplified(double current);
  double detect(const Powers& light) {
    return amplified(photocurrent(light.plus_mw) - photocurrent(light.minus_mw));
  }
  /// Applies an output's gain error and offset to a sum, and digitises it.
  double convert(double sum, int64_t port);

 private:
  double current_noise(double amperes_squared_per_hz);

  Hardware hardware_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  double detector_mw_ = 1;
  double oscillator_mw_ = 1;
  std::vector<double> weights_;
  int64_t used_channels_ = 0;
  int64_t used_columns_ = 0;
  std::optional<int64_t> step_;
  double gain_ = 1;
  mutable std::unordered_map<Digest, double> fixed_normals_;  ///< They are slow to work out.
};

std::unique_ptr<Reference> make_crossbar(const Hardware& hardware, int64_t seed);
std::unique_ptr<Reference> make_weight_bank(const Hardware& hardware, int64_t seed);
std::unique_ptr<Reference> make_microring(const Hardware& hardware, int64_t seed);
std::unique_ptr<Reference> make_mesh(const Hardware& hardware, int64_t seed);
std::unique_ptr<Reference> make_rns(const Hardware& hardware, int64_t seed);

}  // namespace vitrail::photonic::reference
