#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// The devices of the built-in cores. Each struct is a table of the hardware file, and each default leaves its
// effect out. An "error" is fixed for a device, and "noise" is new in each reading. Both are standard
// deviations. device_keys.cpp describes each key.

namespace vitrail::photonic {

using std::int64_t;

struct Link {
  std::optional<double> laser_mw;  ///< Light into one core. Without it, the receiver has no noise.
  double wall_plug_efficiency = 1;
  int64_t cores = 1;
};

/// Insertion loss of one device.
struct Losses {
  double modulator_db = 0;
  double splitter_db = 0;
  double router_db = 0;
  double phase_shifter_db = 0;
  double coupler_db = 0;
  double ring_db = 0;
  double detuned_ring_db = 0;
  double interferometer_db = 0;
  double other_db = 0;
};

struct Receiver {
  std::optional<double> bandwidth_ghz;
  double responsivity_a_per_w = 1;
  std::optional<double> sensitivity_dbm;
  double dark_current_na = 0;
  std::optional<double> load_ohm;
  double temperature_k = 300;
  std::optional<double> rin_db_per_hz;
};

struct Fabrication {
  double gain_error = 0;
  double phase_error_rad = 0;
};

/// Rates of change since the last calibration.
struct Drift {
  std::optional<int64_t> calibration_steps;
  double gain_per_step = 0;
  double offset_per_step = 0;
  double phase_rad_per_step = 0;
  double kelvin_per_step = 0;
};

struct Crossbar {
  int64_t rows = 1;
  double operand_noise = 0;
  double output_noise = 0;
  double phase_noise_rad = 0;
  double channel_spacing_nm = 0;
  double dispersion_per_nm = 0;
  double coupler_error = 0;
};

struct WeightBank {
  double cell_error = 0;
};

struct Microring {
  int64_t conversions = 1;
  std::optional<double> linewidth_nm;  ///< Without it, each ring gives exactly its weight.
  double tuning_linewidths = 1;
  std::optional<double> channel_spacing_nm;  ///< Without it, there is no crosstalk.
  std::optional<double> free_spectral_range_nm;
  double resonance_error_nm = 0;
  double shift_nm_per_k = 0;
};

struct Mesh {
  std::optional<int64_t> phase_bits;
  double loss_error_db = 0;
};

struct Rns {
  std::vector<int64_t> moduli;  ///< Without any, the sum goes through an ordinary ADC.
};

struct Devices {
  int64_t chip_seed = 0;
  Link link;
  Losses loss;
  Receiver receiver;
  Fabrication fabrication;
  Drift drift;
  Crossbar crossbar;
  WeightBank weight_bank;
  Microring microring;
  Mesh mesh;
  Rns rns;
};

}  // namespace vitrail::photonic
