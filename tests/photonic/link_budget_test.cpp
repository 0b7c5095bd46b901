#include "photonic/link_budget.h"

#include <gmock/gmock.h>

#include <cmath>

#include "photonic/core_trials.h"
#include "photonic/file/hardware_file.h"
#include "photonic/residues.h"
#include "support/error.h"

namespace vitrail::photonic {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

LinkBudget budget_of(const std::string& preset, const std::vector<std::string>& overrides = {}) {
  return link_budget(load_hardware(preset, overrides)).value();
}

TEST(LinkBudget, MatchesLighteningTransformersCrossbar) {
  const LinkBudget budget = budget_of("lt-b");
  EXPECT_NEAR(budget.loss_db, 4.22, 1e-9);
  EXPECT_EQ(budget.fan_out, 144);
  EXPECT_NEAR(budget.wall_plug_mw, 96.26, 0.005);
  // Its rule is 2^bits times the sensitivity.
  EXPECT_NEAR(*budget.margin_db, 10 * std::log10(16), 0.001);
  EXPECT_NEAR(budget.chip_wall_plug_mw, 770, 0.5);
  EXPECT_NEAR(budget_of("lt-l").chip_wall_plug_mw, 1540, 1);
}

TEST(LinkBudget, MatchesLighteningTransformersMeshAndRings) {
  Hardware mesh = load_hardware("mzi-mesh");
  mesh.devices.loss.interferometer_db = 0.99;
  EXPECT_NEAR(link_budget(mesh)->loss_db, 129, 0.5);
  mesh.core.block = 12;
  EXPECT_NEAR(link_budget(mesh)->loss_db, 26, 0.5);
  EXPECT_NEAR(budget_of("microring", {"core.block=12", "core.columns=12"}).loss_db, 4.5, 1e-9);
}

TEST(LinkBudget, HasTheTextbooksNoiseCurrents) {
  // 1 mA gives 17.9 pA, and 50 ohms at 290 K give 17.9 pA, for each root of a hertz.
  const LinkBudget budget = *link_budget(testing::small_core("crossbar", R"(
      link.laser_mw = 32
      receiver = {bandwidth_ghz = 1, load_ohm = 50, temperature_k = 290, rin_db_per_hz = -150})"));
  EXPECT_DOUBLE_EQ(budget.detector_mw, 1);
  EXPECT_NEAR(budget.shot_ua, 0.566, 0.001);
  EXPECT_NEAR(budget.thermal_ua, 0.566, 0.001);
  EXPECT_NEAR(budget.intensity_ua, 1, 1e-9);
  EXPECT_NEAR(budget.snr_db, 54.84, 0.01);
  EXPECT_NEAR(budget.effective_bits, (54.84 - 1.76) / 6.02, 0.01);
}

TEST(LinkBudget, BitsGrowWithTheLaserUpToTheAdcs) {
  const auto at = [](const std::string& laser_mw) {
    return *link_budget(testing::small_core(
        "weight-bank", "core.adc_bits = 10\nreceiver.bandwidth_ghz = 1\nlink.laser_mw = " + laser_mw));
  };
  EXPECT_NEAR(at("4").effective_bits - at("1").effective_bits, 1, 1e-9);
  EXPECT_LT(*at("1").effective_bits_with_adc, at("1").effective_bits);
  EXPECT_NEAR(*at("1e6").effective_bits_with_adc, 10, 0.01);
}

TEST(LinkBudget, PresetsKeepWhatTheirCommentsSay) {
  EXPECT_NEAR(*budget_of("weight-bank").effective_bits_with_adc, 9.8, 0.1);
  EXPECT_LT(residue_error_rate(load_hardware("rns")), 1e-12);
}

TEST(DeviceConflicts, NameTheKeyAndTheCause) {
  struct Case {
    std::string preset, change, key, cause;
  };
  for (const auto& [preset, change, key, cause] : std::vector<Case>{
           {"lt-b", "link.laser_mw=1", "link.laser_mw", "it takes about 1.2 mW"},
           {"lt-b", "receiver.rin_db_per_hz=-80", "link.laser_mw", "more noise than signal"},
           {"lt-b", "receiver.bandwidth_ghz=none", "link.laser_mw", "receiver.bandwidth_ghz"},
           {"mzi-mesh", "loss.interferometer_db=0.99", "link.laser_mw", "128.9 dB of loss"},
           {"mzi-mesh", "core.columns=8", "core.columns", "square"},
           {"crossbar", "crossbar.channel_spacing_nm=20", "crossbar.channel_spacing_nm", "1260 nm"},
           {"crossbar", "crossbar.channel_spacing_nm=0", "crossbar.dispersion_per_nm", "channel_spacing_nm"},
           {"microring", "core.block=128", "microring.free_spectral_range_nm", "61.44 nm"},
           {"microring", "microring.linewidth_nm=0.2", "microring.channel_spacing_nm", "0.8 nm"},
           {"microring", "microring.linewidth_nm=none", "microring.channel_spacing_nm", "linewidth_nm"},
           {"microring", "microring.shift_nm_per_k=0", "drift.kelvin_per_step", "shift_nm_per_k"},
           {"rns", "rns.moduli=[30,31,32]", "rns.moduli", "30 and 32 have a common factor"},
           {"rns", "rns.moduli=[4096,4095,4093,4091,4079]", "rns.moduli", "over 2^48"},
           {"rns", "core.input_bits=8", "rns.moduli", "try [63, 64, 65]"},
           {"rns", "core.input_bits=none", "rns.moduli", "core.input_bits"},
           {"rns", "core.adc_bits=5", "core.adc_bits", "takes 6 bits"},
           {"rns", "link.laser_mw=1", "link.laser_mw", "wrong residue"},
       }) {
    const auto load = [name = preset, line = change] { load_hardware(name, {line}); };
    EXPECT_THAT(load, ThrowsMessage<UserError>(AllOf(HasSubstr(key), HasSubstr(cause)))) << change;
  }
}

}  // namespace
}  // namespace vitrail::photonic
