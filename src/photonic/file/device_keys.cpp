#include <limits>

#include "photonic/file/keys.h"

namespace vitrail::photonic {

std::vector<NumberKey> device_keys(Devices& devices) {
  using enum CoreKind;
  const std::vector<CoreKind> built_in{crossbar, weight_bank, microring, mzi_mesh, rns};
  const std::vector<CoreKind> amplitude{crossbar, weight_bank, microring, mzi_mesh};
  const std::vector<CoreKind> coherent{crossbar, mzi_mesh, rns};
  const std::vector<CoreKind> modulated{crossbar, weight_bank, mzi_mesh};
  const std::vector<CoreKind> split{crossbar, weight_bank, microring, rns};
  auto& [chip_seed, link, loss, receiver, fabrication, drift, nodes, cells, rings, mesh, residues] = devices;
  // clang-format off
  return {
      {"link.laser_mw", &link.laser_mw, 1e-6, 1e6, "light into one core; turns receiver noise on", built_in},
      {"link.wall_plug_efficiency", &link.wall_plug_efficiency, 1e-3, 1, "light over electrical power", built_in},
      {"link.cores", &link.cores, 1, 1e6, "cores on the chip, each with a laser", built_in},

      {"loss.modulator_db", &loss.modulator_db, 0, 30, "of a modulator", modulated},
      {"loss.splitter_db", &loss.splitter_db, 0, 30, "of a two-way splitter, beyond the split", split},
      {"loss.router_db", &loss.router_db, 0, 30, "of a wavelength multiplexer or demultiplexer", {crossbar}},
      {"loss.phase_shifter_db", &loss.phase_shifter_db, 0, 30, "of a phase shifter", {crossbar, rns}},
      {"loss.coupler_db", &loss.coupler_db, 0, 30, "of a directional coupler", {crossbar}},
      {"loss.ring_db", &loss.ring_db, 0, 30, "of a ring, at its own wavelength", {microring}},
      {"loss.detuned_ring_db", &loss.detuned_ring_db, 0, 30, "of a ring, at other wavelengths", {microring}},
      {"loss.interferometer_db", &loss.interferometer_db, 0, 30, "of one column of the mesh", {mzi_mesh}},
      {"loss.other_db", &loss.other_db, 0, 100, "of all else on the way, such as fibre couplers", built_in},

      {"receiver.bandwidth_ghz", &receiver.bandwidth_ghz, 1e-6, 1000, "noise bandwidth", built_in},
      {"receiver.responsivity_a_per_w", &receiver.responsivity_a_per_w, 0.01, 2, "of a detector", built_in},
      {"receiver.sensitivity_dbm", &receiver.sensitivity_dbm, -90, 30, "the least light that it needs", built_in},
      {"receiver.dark_current_na", &receiver.dark_current_na, 0, 1e6, "of each of two detectors", built_in},
      {"receiver.load_ohm", &receiver.load_ohm, 1, 1e9, "the resistance that makes thermal noise", built_in},
      {"receiver.temperature_k", &receiver.temperature_k, 0, 500, "of that resistance", built_in},
      {"receiver.rin_db_per_hz", &receiver.rin_db_per_hz, -200, -80, "the laser's intensity noise", amplitude},

      {"fabrication.chip_seed", &chip_seed, 0, std::numeric_limits<std::uint32_t>::max(),
       "decides each device's fixed error and drift", {}},
      {"fabrication.gain_error", &fabrication.gain_error, 0, 0.2, "relative, of each output", amplitude},
      {"fabrication.phase_error_rad", &fabrication.phase_error_rad, 0, 1, "of each phase shifter", coherent},

      {"drift.calibration_steps", &drift.calibration_steps, 1, 1e9, "steps between calibrations", built_in},
      {"drift.gain_per_step", &drift.gain_per_step, 0, 0.1, "relative, of each output", amplitude},
      {"drift.offset_per_step", &drift.offset_per_step, 0, 1, "of each output, in units of the sum", amplitude},
      {"drift.phase_rad_per_step", &drift.phase_rad_per_step, 0, 1, "of each phase shifter", coherent},
      {"drift.kelvin_per_step", &drift.kelvin_per_step, -10, 10, "warming of the whole chip", {microring}},

      {"crossbar.rows", &nodes.rows, 1, 4096, "input vectors that share the laser", {crossbar}},
      {"crossbar.operand_noise", &nodes.operand_noise, 0, 0.5, "relative, of each modulator", {crossbar}},
      {"crossbar.output_noise", &nodes.output_noise, 0, 0.5, "relative, of each reading", {crossbar}},
      {"crossbar.phase_noise_rad", &nodes.phase_noise_rad, 0, 1, "between the factors of each term", {crossbar}},
      {"crossbar.channel_spacing_nm", &nodes.channel_spacing_nm, 0, 20, "between wavelengths", {crossbar}},
      {"crossbar.dispersion_per_nm", &nodes.dispersion_per_nm, -0.1, 0.1,
       "relative change of a coupler's strength with wavelength", {crossbar}},
      {"crossbar.coupler_error", &nodes.coupler_error, 0, 0.1, "of each coupler's share of 1/2", {crossbar}},

      {"weight_bank.cell_error", &cells.cell_error, 0, 0.2, "relative, of each weight's cell", {weight_bank}},

      {"microring.conversions", &rings.conversions, 1, 2,
       "2 digitises the passes of positive and negative inputs apart; 1, their difference", {microring}},
      {"microring.linewidth_nm", &rings.linewidth_nm, 1e-3, 10, "full width at half height", {microring}},
      {"microring.tuning_linewidths", &rings.tuning_linewidths, 0.6, 10, "detuning for a weight of 1", {microring}},
      {"microring.channel_spacing_nm", &rings.channel_spacing_nm, 1e-3, 100,
       "between wavelengths; turns crosstalk on", {microring}},
      {"microring.free_spectral_range_nm", &rings.free_spectral_range_nm, 0.1, 1000,
       "between a ring's resonances", {microring}},
      {"microring.resonance_error_nm", &rings.resonance_error_nm, 0, 1, "of each ring, after trimming", {microring}},
      {"microring.shift_nm_per_k", &rings.shift_nm_per_k, -1, 1, "of a resonance, with temperature", {microring}},

      {"mesh.phase_bits", &mesh.phase_bits, 2, 24, "of each phase shifter's converter", {mzi_mesh}},
      {"mesh.loss_error_db", &mesh.loss_error_db, 0, 1, "of each interferometer", {mzi_mesh}},

      {"rns.moduli", &residues.moduli, 2, 4096, "without common factors", {rns}},
  };
  // clang-format on
}

}  // namespace vitrail::photonic
