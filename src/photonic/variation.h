#pragma once

#include <cmath>
#include <numbers>
#include <string_view>

#include "photonic/devices.h"

// What differs from one device to the next. The fast models and the references draw these by the same names,
// so a chip seed gives both the same chip.

namespace vitrail::photonic {

/// A device is off by `fixed` times one normal number, plus `per_step` times another for each step since the
/// last calibration. Each calibration draws the second anew.
struct Variation {
  std::string_view name;
  double fixed = 0;
  double per_step = 0;

  bool is_absent() const { return fixed == 0 && per_step == 0; }
};

inline Variation gain_variation(const Devices& devices) {
  return {"gain", devices.fabrication.gain_error, devices.drift.gain_per_step};
}
inline Variation offset_variation(const Devices& devices) {
  return {"offset", 0, devices.drift.offset_per_step};
}
inline Variation phase_variation(const Devices& devices) {
  return {"phase", devices.fabrication.phase_error_rad, devices.drift.phase_rad_per_step};
}
inline Variation coupler_variation(const Devices& devices) {
  return {"coupler", devices.crossbar.coupler_error};
}
inline Variation cell_variation(const Devices& devices) { return {"cell", devices.weight_bank.cell_error}; }
inline Variation resonance_variation(const Devices& devices) {
  return {"resonance", devices.microring.resonance_error_nm};
}
/// Relative, of the field's amplitude.
inline Variation loss_variation(const Devices& devices) {
  constexpr double nepers_per_db = 0.11512925465;
  return {"loss", devices.mesh.loss_error_db * nepers_per_db};
}

/// The step of a mesh's phase converters, in radians; 0 if they are ideal.
inline double phase_spacing(const Mesh& mesh) {
  return mesh.phase_bits ? 2 * std::numbers::pi / (std::exp2(*mesh.phase_bits) - 1) : 0;
}

/// Steps between calibrations. A chip that is never calibrated gets more than any run has.
inline int64_t calibration_period(const Drift& drift) {
  return drift.calibration_steps.value_or(1'000'000'000);
}

}  // namespace vitrail::photonic
