#include "photonic/calibration/calibration.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "photonic/file/hardware_file.h"
#include "support/error.h"

namespace vitrail::photonic {
namespace {

double largest_magnitude(std::span<const NumberPair> pairs, int column) {
  double largest = 0;
  for (const NumberPair& pair : pairs) largest = std::max(largest, std::abs(pair[column]));
  return largest;
}

/// The readings hold all of the chip's physics, so none of the base's may stay.
Hardware without_physics(const std::string& base, std::vector<std::string> overrides) {
  overrides.insert(overrides.end(), {"core.kind=custom", "noise.readout_lsb=none", "driver.library=none"});
  Hardware hardware =
      base.empty() ? parse_hardware("", "the fitted file", overrides) : load_hardware(base, overrides);
  hardware.custom = {};
  return hardware;
}

double adc_range(const Core& core) { return static_cast<double>(core.block) / core.gain; }
double adc_step(const Core& core) {
  return core.adc_bits ? adc_range(core) / static_cast<double>(largest_code(*core.adc_bits)) : 0;
}

/// Levels and a rail together tell the ADC's bits. With the bits, either tells its range.
void match_adc(Core& core, const Response& response, double peak) {
  const double rail = response.highest.value_or(-response.lowest.value_or(0));
  for (int64_t bits = 2; bits <= 16 && !core.adc_bits && response.step > 0; ++bits) {
    if (std::round(rail / response.step) == static_cast<double>(largest_code(bits))) core.adc_bits = bits;
  }
  if (!core.adc_bits) return;
  const auto largest = static_cast<double>(largest_code(*core.adc_bits));
  // Two's complement has one more code below zero.
  const auto holds_peak = [&](double range) { return peak <= range * (1 + (1.5 / largest)); };
  for (const double range : {response.step * largest, rail, adc_range(core)}) {
    if (range <= 0 || !holds_peak(range)) continue;
    core.gain = static_cast<double>(core.block) / range;
    return;
  }
  reject("readings reach {:g}, past the ADC's range of block / gain = {:g}; --set core.gain to the chip's",
         peak, adc_range(core));
}

std::string readout_formula(const Response& response, const Core& core) {
  std::string formula = fmt::format("{:.6g} * z {} {:.6g}", response.gain, response.offset < 0 ? '-' : '+',
                                    std::abs(response.offset));
  const auto is_before_adc = [&](const std::optional<double>& rail) {
    return rail && (!core.adc_bits || std::abs(*rail) < adc_range(core) - (adc_step(core) / 2));
  };
  if (is_before_adc(response.lowest)) formula = fmt::format("max({}, {})", formula, *response.lowest);
  if (is_before_adc(response.highest)) formula = fmt::format("min({}, {})", formula, *response.highest);
  return formula;
}

/// What is left of the readings' variance at zero once the file's own ADC has added its rounding.
double variance_at_zero(const Response& response, const Core& core) {
  const bool is_same_adc = std::abs(response.step - adc_step(core)) <= 1e-3 * response.step;
  return response.noise_floor +
         (is_same_adc ? 0 : (std::pow(response.step, 2) - std::pow(adc_step(core), 2)) / 12);
}

/// The core adds its noise ahead of the readout's gain.
std::string noise_formula(const Response& response, const Core& core) {
  const double power_gain = response.gain * response.gain;
  const double floor = std::max(variance_at_zero(response, core), 0.0) / power_gain;
  if (response.noise_power == 0) return fmt::format("{:.4g}", std::sqrt(floor));
  return fmt::format("sqrt({:.4g} + {:.4g} * {})", floor, response.noise_growth / power_gain,
                     response.noise_power == 1 ? "abs(z)" : "z^2");
}

/// In standard deviations, by rising expected value. Readings near a rail are left out, as it biases them.
std::vector<double> residuals_of(std::vector<NumberPair> pairs, const Response& response) {
  std::ranges::stable_sort(pairs, {}, [](const NumberPair& pair) { return pair[0]; });
  std::vector<double> residuals;
  for (const auto& [z, reading] : pairs) {
    const double mean = response.mean(z);
    const double deviation = std::sqrt(response.variance(z) + (response.step * response.step / 12));
    const bool is_near_rail = (response.lowest && mean - (4 * deviation) < *response.lowest) ||
                              (response.highest && mean + (4 * deviation) > *response.highest);
    if (!is_near_rail) residuals.push_back((reading - mean) / deviation);
  }
  return residuals;
}

/// Whether some eighth of the range lies to one side of the line, by more than chance and enough to matter.
bool is_curved(std::span<const double> residuals) {
  const std::size_t size = residuals.size() / 8;
  for (; size > 0 && residuals.size() >= size; residuals = residuals.subspan(size)) {
    const double bias = std::accumulate(residuals.begin(), residuals.begin() + size, 0.0) / size;
    if (std::abs(bias) > std::max(0.4, 5 / std::sqrt(size))) return true;
  }
  return false;
}

std::vector<std::string> warnings_about(const std::vector<NumberPair>& pairs, const Response& response,
                                        const Core& core) {
  std::vector<std::string> warnings;
  if (response.gain < 0.5 || response.gain > 2)
    warnings.emplace_back("the gain is far from 1; both columns should be in units where 1 times 1 is 1");
  const std::vector<double> residuals = residuals_of(pairs, response);
  if (const auto count = std::ranges::count_if(residuals, [](double r) { return std::abs(r) > 6; });
      count > 0)
    warnings.push_back(fmt::format("{} of the readings are off by over 6 sigma, and count as noise", count));
  if (is_curved(residuals))
    warnings.emplace_back("the response is curved, which counts as noise; custom.readout can take a table");
  if (variance_at_zero(response, core) < 0)
    warnings.emplace_back("the ADC's rounding alone is more than the readings' noise; are they averages?");
  return warnings;
}

Calibration calibration_of(const std::vector<NumberPair>& pairs, Hardware hardware) {
  Core& core = hardware.core;
  if (const double peak = largest_magnitude(pairs, 0); peak > static_cast<double>(core.block)) {
    reject("expected values reach {:g}, but {} terms from -1 to 1 sum to at most {}; give the --block", peak,
           core.block, core.block);
  }
  Calibration calibration{fit_response(pairs), std::ssize(pairs)};
  const Response& response = calibration.response;
  match_adc(core, response, largest_magnitude(pairs, 1));
  calibration.clipped =
      std::ranges::count_if(pairs, [&](const auto& pair) { return response.clips(pair[1]); });
  calibration.warnings = warnings_about(pairs, response, core);
  calibration.hardware = parse_hardware(
      to_toml(hardware), "the fitted file",
      {fmt::format("core.gain={:.5g}", core.gain), "custom.readout=" + readout_formula(response, core),
       "custom.readout_noise=" + noise_formula(response, core)});
  return calibration;
}

}  // namespace

Calibration calibrate(const Path& csv, const std::string& base, std::vector<std::string> overrides) {
  Hardware hardware = without_physics(base, std::move(overrides));
  const std::vector<NumberPair> pairs = read_columns(csv, {"expected", "measured"});
  hardware.description = fmt::format("Fitted to {} readings", pairs.size());
  try {
    return calibration_of(pairs, std::move(hardware));
  } catch (const UserError& error) {
    reject("{}: {}", csv.string(), error.what());
  }
}

std::string to_toml(const Calibration& calibration) {
  const Response& response = calibration.response;
  std::string text =
      fmt::format("# From `vitrail hardware calibrate`: gain {:.6g}, offset {:.6g}, noise {:.4g}{}.\n",
                  response.gain, response.offset, std::sqrt(response.noise_floor),
                  response.noise_power == 0 ? "" : " at zero, which grows with the signal");
  if (response.step > std::sqrt(response.noise_floor) / 10)
    text += fmt::format("# The readings come in steps of {:.4g}.\n", response.step);
  if (calibration.clipped > 0) text += fmt::format("# {} of them are clipped.\n", calibration.clipped);
  for (const std::string& warning : calibration.warnings) text += fmt::format("# Warning: {}\n", warning);
  return text + to_toml(calibration.hardware);
}

}  // namespace vitrail::photonic
