#pragma once

#include "photonic/hardware.h"

namespace vitrail::photonic {

inline constexpr double electron_charge = 1.602176634e-19;
inline constexpr double boltzmann = 1.380649e-23;

struct Loss {
  std::string name;
  double db = 0;
};

/// The parts of a reading's variance, in units of the sum squared.
struct ReceiverNoise {
  double thermal = 0;    ///< With the dark current's shot noise, which does not follow the light either.
  double shot = 0;       ///< For each unit of light on the detectors. A unit is `detector_mw / block`.
  double intensity = 0;  ///< Times the signal squared.
};

/// Follows the light from the laser to one output's detectors, with every operand at 1.
struct LinkBudget {
  double laser_mw = 0;           ///< Light into one core.
  double wall_plug_mw = 0;       ///< Electrical power of that laser,
  double chip_wall_plug_mw = 0;  ///< and of those of all cores.

  std::vector<Loss> losses;
  double loss_db = 0;   ///< Their sum.
  int64_t fan_out = 1;  ///< The equal parts into which the laser is split.

  double detector_mw = 0;
  double oscillator_mw = 0;         ///< Of a coherent receiver. It bypasses the losses.
  std::optional<double> margin_db;  ///< Of `detector_mw` over the sensitivity.
  double full_scale_ua = 0;         ///< The signal current for a sum of `block`.

  /// Standard deviations of the current, with all the light on and the signal at the ADC's full scale.
  double shot_ua = 0;
  double thermal_ua = 0;
  double intensity_ua = 0;

  /// Of a sine that fills the ADC's range, against those three.
  double snr_db = 0;
  double effective_bits = 0;
  /// The same with the ADC's rounding and the readout noise. A residue-number core has no such figure.
  std::optional<double> effective_bits_with_adc;

  ReceiverNoise noise;
};

/// Empty if the hardware has no laser power.
std::optional<LinkBudget> link_budget(const Hardware& hardware);

/// All 0 if the hardware has no laser power.
ReceiverNoise receiver_noise(const Hardware& hardware);

/// A microring bank's output for a weight of 1, as a share of its light. The tuning range limits it.
double ring_weight_span(const Microring& rings);

}  // namespace vitrail::photonic
