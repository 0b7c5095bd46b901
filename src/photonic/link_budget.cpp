#include "photonic/link_budget.h"

#include <bit>
#include <cmath>

namespace vitrail::photonic {
namespace {

double from_db(double db) { return std::pow(10, db / 10); }
double to_db(double ratio) { return 10 * std::log10(ratio); }
double square(double x) { return x * x; }
double bits_of(double snr_db) { return (snr_db - to_db(1.5)) / to_db(4); }

/// The depth of a tree of two-way splitters.
int64_t stages(int64_t outputs) { return std::bit_width(static_cast<std::uint64_t>(outputs - 1)); }

/// The devices on the way to one output.
struct Path {
  struct Part {
    std::string_view name;
    int64_t count = 0;
    double db_each = 0;
  };
  std::vector<Part> parts;
  int64_t fan_out = 1;
};

Path path_of(const Hardware& hardware) {
  const Losses& loss = hardware.devices.loss;
  const int64_t block = hardware.core.block;
  const int64_t columns = hardware.core.tile_columns();
  const Path::Part modulator{"modulator", 1, loss.modulator_db};
  switch (hardware.core.kind) {
    case CoreKind::crossbar: {
      const int64_t rows = hardware.devices.crossbar.rows;
      // One more splitter feeds the two operands.
      return {{modulator,
               {"wavelength routers", 2, loss.router_db},
               {"splitters", stages(std::max(rows, columns)) + 1, loss.splitter_db},
               {"phase shifter", 1, loss.phase_shifter_db},
               {"coupler", 1, loss.coupler_db}},
              rows * columns};
    }
    case CoreKind::weight_bank:
      return {{modulator, {"splitters", stages(block) + stages(columns), loss.splitter_db}}, columns};
    case CoreKind::microring:
      // A bank of modulating rings, and then a bank of weights.
      return {{{"resonant rings", 2, loss.ring_db},
               {"detuned rings", 2 * (block - 1), loss.detuned_ring_db},
               {"splitters", stages(columns), loss.splitter_db}},
              columns};
    case CoreKind::mzi_mesh:
      // Here and in the residue-number core, half of the laser is the local oscillator.
      return {{modulator, {"interferometers", (2 * block) + 1, loss.interferometer_db}}, 2 * block};
    case CoreKind::rns: {
      const int64_t arms = 2 * columns * std::max<int64_t>(1, std::ssize(hardware.devices.rns.moduli));
      return {
          {{"splitters", stages(arms), loss.splitter_db}, {"phase shifters", block, loss.phase_shifter_db}},
          arms};
    }
    case CoreKind::custom: break;
  }
  return {};
}

void add_losses(LinkBudget& budget, const Hardware& hardware) {
  Path path = path_of(hardware);
  path.parts.push_back({"other", 1, hardware.devices.loss.other_db});
  for (const auto& [name, count, db_each] : path.parts) {
    if (count * db_each == 0) continue;
    budget.losses.push_back({std::string(name), count * db_each});
    budget.loss_db += count * db_each;
  }
  budget.fan_out = path.fan_out;
}

/// What a balanced pair of detectors gets at full scale.
struct Light {
  double difference_mw = 0;
  double total_mw = 0;
};

Light light_of(const LinkBudget& budget, const Hardware& hardware) {
  const double signal = budget.detector_mw;
  const double oscillator = budget.oscillator_mw;
  switch (hardware.core.kind) {
    case CoreKind::microring: return {signal * ring_weight_span(hardware.devices.microring), signal};
    case CoreKind::mzi_mesh: return {2 * std::sqrt(signal * oscillator), signal + oscillator};
    // Each of two quadratures gets half.
    case CoreKind::rns: return {std::sqrt(signal * oscillator), (signal + oscillator) / 2};
    default: return {signal, signal};
  }
}

void add_noise(LinkBudget& budget, const Hardware& hardware) {
  const Core& core = hardware.core;
  const Receiver& receiver = hardware.devices.receiver;
  const double hertz = receiver.bandwidth_ghz.value_or(0) * 1e9;
  const double amperes_per_mw = receiver.responsivity_a_per_w * 1e-3;
  const Light light = light_of(budget, hardware);
  const double full_scale = amperes_per_mw * light.difference_mw;
  // A phase needs the whole amplitude, and does not change with the laser's power.
  const bool reads_phase = core.kind == CoreKind::rns && !hardware.devices.rns.moduli.empty();
  const double range = reads_phase ? full_scale : full_scale / core.gain;

  const double shot_per_ampere = 2 * electron_charge * hertz;
  const double shot = shot_per_ampere * amperes_per_mw * light.total_mw;
  const double dark = shot_per_ampere * 2 * receiver.dark_current_na * 1e-9;
  const double johnson =
      receiver.load_ohm ? 4 * boltzmann * receiver.temperature_k * hertz / *receiver.load_ohm : 0;
  const double relative =
      receiver.rin_db_per_hz && !reads_phase ? from_db(*receiver.rin_db_per_hz) * hertz : 0;

  budget.full_scale_ua = full_scale * 1e6;
  budget.shot_ua = std::sqrt(shot) * 1e6;
  budget.thermal_ua = std::sqrt(dark + johnson) * 1e6;
  budget.intensity_ua = std::sqrt(relative) * range * 1e6;

  const double unit = full_scale / core.block;
  budget.noise = {.thermal = (dark + johnson) / square(unit),
                  .shot = shot_per_ampere * amperes_per_mw * budget.detector_mw / core.block / square(unit),
                  .intensity = relative};

  const double signal = square(range) / 2;
  const double noise = shot + dark + johnson + (relative * square(range));
  budget.snr_db = to_db(signal / noise);
  budget.effective_bits = bits_of(budget.snr_db);
  if (reads_phase) return;
  const double adc_step = core.adc_bits ? range / largest_code(*core.adc_bits) : 0;
  const double readout = square(adc_step) * ((1.0 / 12) + square(hardware.noise.readout_lsb));
  budget.effective_bits_with_adc = bits_of(to_db(signal / (noise + readout)));
}

}  // namespace

std::optional<LinkBudget> link_budget(const Hardware& hardware) {
  const Devices& devices = hardware.devices;
  if (!devices.link.laser_mw) return std::nullopt;
  LinkBudget budget;
  budget.laser_mw = *devices.link.laser_mw;
  budget.wall_plug_mw = budget.laser_mw / devices.link.wall_plug_efficiency;
  budget.chip_wall_plug_mw = budget.wall_plug_mw * devices.link.cores;
  add_losses(budget, hardware);

  const double part_mw = budget.laser_mw / budget.fan_out;
  budget.detector_mw = part_mw * from_db(-budget.loss_db);
  if (hardware.core.kind == CoreKind::mzi_mesh || hardware.core.kind == CoreKind::rns) {
    budget.oscillator_mw = part_mw;
  }
  if (devices.receiver.sensitivity_dbm) {
    budget.margin_db = to_db(part_mw) - budget.loss_db - *devices.receiver.sensitivity_dbm;
  }
  add_noise(budget, hardware);
  return budget;
}

ReceiverNoise receiver_noise(const Hardware& hardware) {
  return link_budget(hardware).value_or(LinkBudget{}).noise;
}

double ring_weight_span(const Microring& rings) {
  if (!rings.linewidth_nm) return 1;
  const double least_dropped = 1 / (1 + square(2 * rings.tuning_linewidths));
  return 1 - (2 * least_dropped);
}

}  // namespace vitrail::photonic
