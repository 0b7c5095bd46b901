#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "photonic/core_trials.h"
#include "photonic/file/hardware_file.h"
#include "photonic/residues.h"

// The fast models against the device-level references. The tests record the figures in
// docs/photonic-cores.md, which --gtest_output=json shows.

namespace vitrail::testing {
namespace {

using photonic::Hardware;

constexpr int64_t late_step = 190;

struct Effect {
  std::string name;
  std::string kind;  ///< Or a preset's name, if there are no lines.
  std::string lines;
  double approximation = 0;  ///< The relative error that the fast model's simplifications may cause.

  Hardware hardware() const {
    Hardware found = lines.empty() ? photonic::load_hardware(kind) : small_core(kind, lines);
    found.recipe = {};
    return found;
  }
};

void PrintTo(const Effect& effect, std::ostream* out) { *out << effect.name; }

const std::string calibrated = "drift.calibration_steps = 100\n";
const std::string rings = "microring.linewidth_nm = 0.2\nmicroring.conversions = 2\n";
const std::string residues = "rns.moduli = [127, 128, 129]\n";

std::string lit(double laser_mw, std::string_view more = "") {
  return fmt::format("link.laser_mw = {}\nreceiver.bandwidth_ghz = 5\n{}\n", laser_mw, more);
}
const std::string shot = lit(10);
const std::string thermal = lit(10, "receiver.load_ohm = 20");
const std::string intensity = lit(1e4, "receiver.rin_db_per_hz = -130");

/// The mean of a statistic of the error, on both sides.
struct Comparison {
  double fast = 0;
  double reference = 0;
  double standard_error = 0;  ///< Of their difference. Only tiles are taken to be independent.
};

class Errors {
 public:
  Errors(const Hardware& hardware, int64_t tiles, float likeness = 0) : tiles_(tiles) {
    const CoreTrials trials(hardware, tiles, likeness);
    exact_ = trials.exact();
    fast_ = trials.fast(late_step);
    // One mesh also has a gain and a phase of its own, which the fast model has only as part of the variance.
    const bool is_mesh = hardware.core.kind == photonic::CoreKind::mzi_mesh;
    reference_ = is_mesh ? trials.reference_on_many_chips(late_step) : trials.reference(late_step);
  }

  /// `statistic` takes an error and the exact sum.
  Comparison compare(const std::function<double(double, double)>& statistic) const {
    const int64_t each = std::ssize(exact_) / tiles_;
    Comparison found;
    double squares = 0;
    for (int64_t tile = 0; tile < tiles_; ++tile) {
      const auto mean_of = [&](const std::vector<double>& sums) {
        double total = 0;
        for (int64_t i = tile * each; i < (tile + 1) * each; ++i)
          total += statistic(sums[i] - exact_[i], exact_[i]);
        return total / each;
      };
      const double fast = mean_of(fast_);
      const double reference = mean_of(reference_);
      found.fast += fast / tiles_;
      found.reference += reference / tiles_;
      squares += (fast - reference) * (fast - reference) / tiles_;
    }
    found.standard_error = std::sqrt((squares - std::pow(found.fast - found.reference, 2)) / (tiles_ - 1));
    return found;
  }

 private:
  int64_t tiles_;
  std::vector<double> exact_;
  std::vector<double> fast_;
  std::vector<double> reference_;
};

void expect_alike(const Comparison& found, double allowance) {
  EXPECT_NEAR(found.fast, found.reference, (4 * found.standard_error) + allowance);
}

class RandomEffect : public ::testing::TestWithParam<Effect> {};

TEST_P(RandomEffect, HasTheReferencesMeanAndVariance) {
  const Hardware hardware = GetParam().hardware();
  // A tile of a mesh or of Lightmatter's size is slow to simulate.
  const bool is_slow =
      hardware.core.kind == photonic::CoreKind::mzi_mesh || hardware.core.tile_columns() > 32;
  const Errors errors(hardware, is_slow ? 1024 / hardware.core.block : 192);
  const Comparison mean = errors.compare([](double error, double) { return error; });
  const Comparison along = errors.compare([](double error, double sum) { return error * sum; });
  const Comparison power = errors.compare([](double error, double) { return error * error; });
  const double signal = errors.compare([](double, double sum) { return sum * sum; }).fast;
  ASSERT_GT(power.reference, 1e-8 * signal) << "the effect is too small to tell from rounding";
  ASSERT_LT(power.standard_error, 0.1 * power.reference) << "too few trials";

  const double approximation = GetParam().approximation;
  expect_alike(mean, approximation * std::abs(mean.reference));
  expect_alike(along, approximation * std::abs(along.reference));
  expect_alike(power, approximation * power.reference);
  RecordProperty("variance_ratio", fmt::format("{:.3f} +- {:.3f}", power.fast / power.reference,
                                               power.standard_error / power.reference));
  RecordProperty("gain_error",
                 fmt::format("{:.5f} against {:.5f}", along.fast / signal, along.reference / signal));
  RecordProperty("snr_db", fmt::format("{:.1f}", 10 * std::log10(signal / power.reference)));
}

// The mesh's model holds for large meshes and small errors. What it leaves out is of the order of 1 / n, and
// of n times the phases' variance; each is at most 1/32 here.
constexpr double mesh_approximation = 2.0 / 32;

INSTANTIATE_TEST_SUITE_P(
    Cores, RandomEffect,
    ::testing::Values(
        Effect{"crossbar_operand_noise", "crossbar", "crossbar.operand_noise = 0.03"},
        Effect{"crossbar_output_noise", "crossbar", "crossbar.output_noise = 0.05"},
        Effect{"crossbar_phase_noise", "crossbar", "crossbar.phase_noise_rad = 0.2"},
        Effect{"crossbar_phase_noise_and_error", "crossbar",
               "crossbar.phase_noise_rad = 0.1\nfabrication.phase_error_rad = 0.1"},
        Effect{"crossbar_shot", "crossbar", shot}, Effect{"crossbar_thermal", "crossbar", thermal},
        Effect{"crossbar_intensity", "crossbar", intensity},
        Effect{"crossbar_readout", "crossbar", "core.adc_bits = 8\ncore.gain = 4\nnoise.readout_lsb = 0.5"},
        Effect{"weight_bank_shot", "weight-bank", shot},
        Effect{"weight_bank_thermal", "weight-bank", thermal},
        Effect{"microring_shot", "microring", rings + shot},
        Effect{"microring_thermal", "microring", rings + thermal},
        Effect{"microring_intensity", "microring", rings + intensity},
        Effect{"microring_one_conversion", "microring", thermal},
        Effect{"mesh_phase_bits", "mzi-mesh", "mesh.phase_bits = 8", mesh_approximation},
        Effect{"mesh_phase_error", "mzi-mesh", "fabrication.phase_error_rad = 0.02", mesh_approximation},
        Effect{"mesh_drift", "mzi-mesh", calibrated + "drift.phase_rad_per_step = 1e-4", mesh_approximation},
        Effect{"mesh_loss_error", "mzi-mesh", "mesh.loss_error_db = 0.05", mesh_approximation},
        Effect{"mesh_shot", "mzi-mesh", lit(10, "loss.interferometer_db = 0.2"), mesh_approximation},
        Effect{"mesh_thermal", "mzi-mesh", thermal, mesh_approximation},
        Effect{"rns_shot", "rns", residues + lit(3)},
        Effect{"rns_readout", "rns", residues + "core.adc_bits = 8\nnoise.readout_lsb = 0.2"},
        Effect{"rns_phase_error", "rns", residues + lit(6, "fabrication.phase_error_rad = 0.005")},
        Effect{"preset_photonic", "photonic"}, Effect{"preset_crossbar", "crossbar"},
        Effect{"preset_lt_b", "lt-b"}, Effect{"preset_weight_bank", "weight-bank"},
        Effect{"preset_microring", "microring", "", 0.05},
        Effect{"preset_mesh", "mzi-mesh", "", mesh_approximation}),
    ::testing::PrintToStringParamName());

class FixedEffect : public ::testing::TestWithParam<Effect> {};

TEST_P(FixedEffect, GivesTheReferencesErrorInEachReading) {
  const CoreTrials trials(GetParam().hardware(), 4);
  const std::vector<double> reference = trials.reference(late_step);
  const double error = rms_difference(reference, trials.exact());
  ASSERT_GT(error, 1e-3);
  const double residual = rms_difference(trials.fast(late_step), reference) / error;
  EXPECT_LT(residual, GetParam().approximation);
  RecordProperty("residual", fmt::format("{:.4f}", residual));
}

// The two sides' normal numbers differ by 0.001, and a formula in a product is rounded to 1/4000.
constexpr double rounding = 0.01;

INSTANTIATE_TEST_SUITE_P(
    Cores, FixedEffect,
    ::testing::Values(
        Effect{"gain_error", "crossbar", "fabrication.gain_error = 0.02", rounding},
        Effect{"gain_drift", "weight-bank", calibrated + "drift.gain_per_step = 1e-3", rounding},
        Effect{"offset_drift", "mzi-mesh", calibrated + "drift.offset_per_step = 1e-3", rounding},
        Effect{"crossbar_phase_error", "crossbar", "fabrication.phase_error_rad = 0.1", rounding},
        Effect{"crossbar_phase_drift", "crossbar", calibrated + "drift.phase_rad_per_step = 1e-3", rounding},
        // These two leave out terms of second order in the couplers' angle, which reaches 0.03.
        Effect{"crossbar_coupler_error", "crossbar", "crossbar.coupler_error = 0.005", 0.03},
        Effect{"crossbar_dispersion", "crossbar",
               "crossbar.channel_spacing_nm = 0.4\ncrossbar.dispersion_per_nm = 0.00236", 0.03},
        Effect{"weight_bank_cell_error", "weight-bank", "weight_bank.cell_error = 0.02", rounding},
        Effect{"microring_resonance_error", "microring", rings + "microring.resonance_error_nm = 0.005",
               rounding},
        Effect{"microring_thermal_drift", "microring",
               rings + calibrated + "microring.shift_nm_per_k = 0.08\ndrift.kelvin_per_step = 1e-3",
               rounding},
        // A ring's pull falls with the cube of its distance, so all but the next ones add about 1/7.
        Effect{"microring_crosstalk", "microring", rings + "microring.channel_spacing_nm = 0.85", 1.0 / 6}),
    ::testing::PrintToStringParamName());

TEST(Cores, PartFromTheReferenceAsDocumented) {
  const auto expect_ratio = [](const char* name, const Hardware& hardware, float likeness,
                               double documented) {
    const Comparison power =
        Errors(hardware, 32, likeness).compare([](double error, double) { return error * error; });
    const double ratio = power.fast / power.reference;
    EXPECT_NEAR(ratio, documented, 0.2 * documented) << name;
    RecordProperty(name, fmt::format("{:.3f}", ratio));
  };
  expect_ratio("crossbar_like_operands", small_core("crossbar", "crossbar.operand_noise = 0.03"), 0.9F, 0.43);
  expect_ratio("mesh_like_columns", small_core("mzi-mesh", thermal), 0.9F, 0.13);
  expect_ratio("mesh_like_columns_phases", small_core("mzi-mesh", "mesh.phase_bits = 8"), 0.9F, 0.11);
  expect_ratio("mesh_coarse_phases", small_core("mzi-mesh", "mesh.phase_bits = 4"), 0, 0.98);
  Hardware small_mesh = small_core("mzi-mesh", "mesh.phase_bits = 8");
  small_mesh.core.block = 4;
  expect_ratio("mesh_of_four", small_mesh, 0, 0.92);
}

TEST(Cores, WithoutEffectsEveryKindIsTheIdealCore) {
  const std::string adc = "core.adc_bits = 8\ncore.gain = 6";
  const std::vector<double> ideal = CoreTrials(small_core("crossbar", adc), 2).fast();
  for (const char* kind : {"crossbar", "weight-bank", "microring", "mzi-mesh", "rns"}) {
    SCOPED_TRACE(kind);
    EXPECT_EQ(CoreTrials(small_core(kind, adc), 2).fast(), ideal);
    const CoreTrials unrounded(small_core(kind), 2);
    EXPECT_LT(rms_difference(unrounded.reference(), unrounded.exact()), 1e-6);
  }
}

TEST(Cores, ResiduesAreExactUntilOneIsWrongAndThenFarOff) {
  const CoreTrials preset(photonic::load_hardware("rns"), 4);
  EXPECT_LT(rms_difference(preset.fast(late_step), preset.exact()), 1e-6);
  EXPECT_LT(rms_difference(preset.reference(late_step), preset.exact()), 1e-6);

  const Hardware dim = small_core("rns", residues + lit(4));
  const int64_t tiles = 64;
  const Errors errors(dim, tiles);
  const Comparison wrong = errors.compare([](double error, double) { return std::abs(error) > 1e-4; });
  const Comparison far_off = errors.compare([](double error, double) { return std::abs(error) > 0.9; });
  const double rate = photonic::residue_error_rate(dim);
  const double standard_error = std::sqrt(rate / (tiles * CoreTrials::vectors * 32));
  EXPECT_NEAR(wrong.fast, rate, 4 * standard_error);
  EXPECT_NEAR(wrong.reference, rate, 4 * standard_error);
  EXPECT_EQ(far_off.fast, wrong.fast);
}

TEST(Cores, ShotNoiseFallsWithTheRootOfTheLasersPower) {
  const auto noise_at = [](double laser_mw) {
    const CoreTrials trials(small_core("crossbar", lit(laser_mw)), 4);
    return rms_difference(trials.fast(), trials.exact());
  };
  // Both draw the same numbers.
  EXPECT_NEAR(noise_at(5) / noise_at(20), 2, 1e-3);
}

TEST(Cores, TheChipSeedAloneDecidesFixedErrors) {
  for (const auto& [kind, lines] : {std::pair{"weight-bank", "weight_bank.cell_error = 0.02"},
                                    std::pair{"mzi-mesh", "fabrication.phase_error_rad = 0.01"}}) {
    SCOPED_TRACE(kind);
    Hardware hardware = small_core(kind, lines);
    const CoreTrials chip(hardware, 4);
    EXPECT_EQ(chip.fast(0, 1), chip.fast(7, 2));
    EXPECT_EQ(chip.reference(0, 1), chip.reference(7, 2));
    hardware.devices.chip_seed = 1;
    const CoreTrials other(hardware, 4);
    const double error = rms_difference(chip.fast(), chip.exact());
    EXPECT_GT(rms_difference(chip.fast(), other.fast()), error);
    EXPECT_GT(rms_difference(chip.reference(), other.reference()), error);
  }
}

TEST(Cores, DriftGrowsUntilTheNextCalibration) {
  for (const auto& [kind, lines] :
       {std::pair{"crossbar", "drift.gain_per_step = 1e-3"},
        std::pair{"mzi-mesh", "drift.phase_rad_per_step = 1e-4"},
        std::pair{
            "microring",
            "microring.linewidth_nm = 0.2\nmicroring.shift_nm_per_k = 0.08\ndrift.kelvin_per_step = 5e-4"}}) {
    SCOPED_TRACE(kind);
    const CoreTrials trials(small_core(kind, calibrated + lines), 2);
    for (const auto side : {&CoreTrials::fast, &CoreTrials::reference}) {
      const auto at = [&](int64_t step) { return (trials.*side)(step, 1); };
      EXPECT_NEAR(rms_difference(at(80), at(0)) / rms_difference(at(40), at(0)), 2, 0.05);
      EXPECT_EQ(at(100), at(0));
      EXPECT_NE(at(101), at(0));
    }
  }
}

}  // namespace
}  // namespace vitrail::testing
