#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "photonic/file/keys.h"
#include "photonic/link_budget.h"
#include "photonic/residues.h"

namespace vitrail::photonic {
namespace {

using Finding = std::optional<Conflict>;

Finding link_conflict(const Hardware& hardware) {
  const auto budget = link_budget(hardware);
  if (!budget) return std::nullopt;
  if (!hardware.devices.receiver.bandwidth_ghz) {
    return Conflict{"link.laser_mw", "the receiver's noise also needs receiver.bandwidth_ghz"};
  }
  const std::string start =
      fmt::format("the link budget cannot close: {:g} mW, split {} ways and after {:.1f} dB of loss,",
                  budget->laser_mw, budget->fan_out, budget->loss_db);
  if (budget->margin_db && *budget->margin_db < 0) {
    return Conflict{
        "link.laser_mw",
        fmt::format("{} is {:.1f} dB below the receiver's sensitivity; it takes about {:.3g} mW", start,
                    -*budget->margin_db, budget->laser_mw * std::pow(10, -*budget->margin_db / 10))};
  }
  if (budget->snr_db > 0) return std::nullopt;
  return Conflict{"link.laser_mw", start + " leaves more noise than signal over the ADC's range"};
}

Finding crossbar_conflict(const Hardware& hardware) {
  const Crossbar& nodes = hardware.devices.crossbar;
  if (nodes.dispersion_per_nm != 0 && nodes.channel_spacing_nm == 0) {
    return Conflict{"crossbar.dispersion_per_nm", "dispersion also needs crossbar.channel_spacing_nm"};
  }
  const double band_nm = nodes.channel_spacing_nm * (hardware.core.block - 1);
  if (std::abs(nodes.dispersion_per_nm) * band_nm / 2 < 1) return std::nullopt;
  return Conflict{
      "crossbar.channel_spacing_nm",
      fmt::format("the channels span {:g} nm, and the couplers no longer mix the outermost", band_nm)};
}

Finding microring_conflict(const Hardware& hardware) {
  const Microring& rings = hardware.devices.microring;
  if (hardware.devices.drift.kelvin_per_step != 0 && rings.shift_nm_per_k == 0) {
    return Conflict{"drift.kelvin_per_step", "thermal drift also needs microring.shift_nm_per_k"};
  }
  if (!rings.linewidth_nm) {
    const std::string cause = "it also needs microring.linewidth_nm";
    if (rings.channel_spacing_nm) return Conflict{"microring.channel_spacing_nm", cause};
    if (rings.resonance_error_nm != 0) return Conflict{"microring.resonance_error_nm", cause};
    if (rings.shift_nm_per_k != 0) return Conflict{"microring.shift_nm_per_k", cause};
    return std::nullopt;
  }
  // Any closer, and the other rings drop more of a channel than a weight of 1 may lose.
  const double least_nm = 4 * rings.tuning_linewidths * *rings.linewidth_nm;
  if (rings.channel_spacing_nm && *rings.channel_spacing_nm < least_nm) {
    return Conflict{"microring.channel_spacing_nm",
                    fmt::format("channels must be four tuning ranges apart, which is {:g} nm", least_nm)};
  }
  const double band_nm =
      rings.channel_spacing_nm ? *rings.channel_spacing_nm * hardware.core.block : least_nm;
  if (band_nm <= rings.free_spectral_range_nm.value_or(band_nm)) return std::nullopt;
  return Conflict{"microring.free_spectral_range_nm",
                  fmt::format("the channels need {:g} nm between a ring's resonances", band_nm)};
}

Finding mesh_conflict(const Hardware& hardware) {
  if (hardware.core.tile_columns() == hardware.core.block) return std::nullopt;
  return Conflict{"core.columns", fmt::format("a mesh is square, and core.block is {}", hardware.core.block)};
}

Finding moduli_conflict(const std::vector<int64_t>& moduli) {
  double range = 1;
  for (auto one = moduli.begin(); one != moduli.end(); ++one) {
    range *= *one;
    const auto other = std::find_if(moduli.begin(), one, [&](int64_t m) { return std::gcd(m, *one) > 1; });
    if (other != one)
      return Conflict{"rns.moduli", fmt::format("{} and {} have a common factor", *other, *one)};
  }
  if (range <= 0x1p48) return std::nullopt;
  return Conflict{"rns.moduli", "the product of the moduli is over 2^48"};
}

Finding rns_conflict(const Hardware& hardware) {
  const Core& core = hardware.core;
  const Devices& devices = hardware.devices;
  const std::vector<int64_t>& moduli = devices.rns.moduli;
  if (moduli.empty()) {
    const std::string cause = "a residue-number core needs rns.moduli for this effect";
    if (devices.link.laser_mw) return Conflict{"link.laser_mw", cause};
    if (devices.fabrication.phase_error_rad != 0) return Conflict{"fabrication.phase_error_rad", cause};
    if (devices.drift.phase_rad_per_step != 0) return Conflict{"drift.phase_rad_per_step", cause};
    return std::nullopt;
  }
  if (!core.input_bits || !core.weight_bits) {
    return Conflict{"rns.moduli", "residues need integers, so give core.input_bits and core.weight_bits"};
  }
  if (Finding found = moduli_conflict(moduli)) return found;

  const int64_t sums = (2 * core.block * integer_unit(core)) + 1;
  if (residue_range(moduli) < sums) {
    int64_t even = 4;
    while ((even - 1.0) * even * (even + 1.0) < sums) even *= 2;
    return Conflict{
        "rns.moduli",
        fmt::format("a block has {} possible sums, and the moduli tell {} apart; try [{}, {}, {}]", sums,
                    residue_range(moduli), even - 1, even, even + 1)};
  }
  const int64_t largest = std::ranges::max(moduli);
  const int64_t bits = std::bit_width(static_cast<std::uint64_t>(largest - 1));
  if (core.adc_bits.value_or(bits) < bits) {
    return Conflict{"core.adc_bits", fmt::format("a residue of {} takes {} bits", largest, bits)};
  }
  // The fast model makes at most one residue of a reading wrong, so errors have to be rare.
  const double rate = residue_error_rate(hardware);
  if (rate <= 0.05) return std::nullopt;
  const bool is_readout = hardware.noise.readout_lsb > residue_noise(hardware, largest) / std::sqrt(2);
  return Conflict{
      is_readout ? "noise.readout_lsb" : "link.laser_mw",
      fmt::format("the link budget cannot close: {:.0f}% of readings would have a wrong residue, and "
                  "the limit is 5%",
                  100 * rate)};
}

Finding core_conflict(const Hardware& hardware) {
  switch (hardware.core.kind) {
    case CoreKind::crossbar: return crossbar_conflict(hardware);
    case CoreKind::microring: return microring_conflict(hardware);
    case CoreKind::mzi_mesh: return mesh_conflict(hardware);
    case CoreKind::rns: return rns_conflict(hardware);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Conflict> device_conflict(const Hardware& hardware) {
  if (Finding found = core_conflict(hardware)) return found;
  return link_conflict(hardware);
}

}  // namespace vitrail::photonic
