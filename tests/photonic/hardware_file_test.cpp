#include "photonic/file/hardware_file.h"

#include "photonic/file/presets.h"
#include "storage/scratch.h"

namespace vitrail::photonic {
namespace {

using ::testing::ElementsAre;
using Cases = std::vector<std::pair<std::string, std::string>>;

Hardware parse(std::string_view text, const std::vector<std::string>& overrides = {}) {
  return parse_hardware(text, "chip.toml", overrides);
}

constexpr std::string_view example = R"([core]
kind = "crossbar"
block = 128
input_bits = 8
weight_bits = 8
adc_bits = 10
gain = 8.0

[noise]
readout_lsb = 0.5

[placement]
forward = true
attention = true
)";

const std::string lit = std::string(example) + R"([link]
laser_mw = 10
[receiver]
bandwidth_ghz = 1
sensitivity_dbm = -25
[crossbar]
operand_noise = 0.01
)";

TEST(HardwareFile, WhatIsLeftOutIsAbsent) {
  const Hardware full = parse(example);
  EXPECT_EQ(full.core.input_bits, 8);
  EXPECT_EQ(full.core.adc_bits, 10);
  EXPECT_EQ(full.core.gain, 8);
  EXPECT_EQ(full.noise.readout_lsb, 0.5);
  EXPECT_TRUE(full.placement.weight_gradient);
  EXPECT_FALSE(full.devices.link.laser_mw);

  const Hardware bare = parse("[core]\nkind = 'mzi-mesh'\n[noise]\n");
  EXPECT_EQ(bare.core.kind, CoreKind::mzi_mesh);
  EXPECT_FALSE(bare.core.input_bits || bare.core.weight_bits || bare.core.adc_bits);
}

TEST(HardwareFile, TextRoundTrips) {
  std::vector<Hardware> all{parse(R"toml(description = "\"été\"\n\\ \u007F"
    core = {kind = "custom", gain = 0.30000000000000004, input_bits = 4, scale_format = "power-of-two"}
    recipe = {hadamard = "gradients", input_slices = 2, scaling = "vector"}
    placement = {attention = false, layers = ["a,b", "h.[01].*"]}
    driver = {library = "lib.so", options = "none"}
    custom = {input = "tanh(x)", weight = [[1, 0.1], [-1, -1e-7]], readout_noise = 1e-20})toml")};
  EXPECT_EQ(parse(to_toml(all[0])).description, all[0].description);
  EXPECT_EQ(parse(to_toml(all[0])).core.gain, 0.1 + 0.2);
  for (const char* kind : {"crossbar", "weight-bank", "microring", "mzi-mesh", "rns"})
    all.push_back(parse("", {std::string("kind=") + kind}));
  ASSERT_FALSE(presets().empty());
  for (const Preset& preset : presets()) all.push_back(load_hardware(std::string(preset.name)));
  for (const Hardware& hardware : all) {
    for (const Defaults defaults : {Defaults::omitted, Defaults::shown})
      EXPECT_EQ(to_toml(parse(to_toml(hardware, defaults)), Defaults::shown),
                to_toml(hardware, Defaults::shown));
  }
}

TEST(HardwareFile, ReadsAsEditorsSaveIt) {
  const Scratch scratch;
  const Hardware hardware = load_hardware(scratch.write(
      "chip.toml",
      "\xEF\xBB\xBF[Core]\r\nKind = \"Weight_Bank\"\r\ninput-bits = 6.0\r\nscale_format = 'BF16'\r\n"));
  EXPECT_EQ(to_toml(hardware), to_toml(parse("", {"kind=weight-bank", "input_bits=6", "scale_format=bf16"})));
  EXPECT_EQ(load_hardware("MZI_Mesh").name, "mzi-mesh");
  EXPECT_THAT([&] { load_hardware(scratch.write("empty.toml", "\n")); }, rejects("empty.toml is empty"));
}

TEST(HardwareFile, ErrorsNameTheKeyAndLine) {
  for (const auto& [text, message] :
       Cases{{"[core]\nblok = 4", "line 2: unknown key 'core.blok'; did you mean 'block'?"},
             {"[core]\nreadout_lsb = 4",
              "line 2: unknown key 'core.readout_lsb'; did you mean 'noise.readout_lsb'?"},
             {"[noise]\ncolour = 4", "line 2: unknown key 'noise.colour'; [noise] has readout_lsb"},
             {"\n[recipy]", "line 2: unknown table 'recipy'; did you mean 'recipe'?"},
             {"[lnk]\npower = 1", "line 2: unknown table 'lnk'; did you mean 'link'?"},
             {"extend = 'rns'", "line 1: unknown key 'extend'; did you mean 'extends'?"},
             {"[core]\nextends = 'rns'", "line 2: extends belongs at the top"},
             {"[core]\nkind = crossbar", "line 2: Error while parsing value"},
             {"[core]\nblock = 4\nBlock = 8", "line 3: core.block is set twice"},
             {"core.kind = 'ring'", "line 1: core.kind must be one of crossbar, weight-bank, microring"},
             {"core.block = 4097", "line 1: core.block must be a whole number from 1 to 4096, not 4097"},
             {"core.block = 1.5", "line 1: core.block must be a whole number"},
             {"core.block = 2020-01-01", "line 1: core.block must be a whole number"},
             {"core.input_bits = 1", "line 1: core.input_bits must be a whole number from 2 to 16"},
             {"core.gain = 0", "line 1: core.gain must be a number"},
             {"core.gain = nan", "line 1: core.gain must be a number from 1e-06 to 1e+06, not nan"},
             {"link.laser_mw = inf", "line 1: link.laser_mw must be a number"},
             {"placement.forward = 'none'", "line 1: placement.forward must be true or false"},
             {"placement.layers = [1]", "line 1: placement.layers must be a list of texts"},
             {"recipe.hadamard_size = 24", "line 1: recipe.hadamard_size must be a power of two"},
             {"noise.readout_lsb = 1", "line 1: noise.readout_lsb needs core.adc_bits"},
             {"recipe.gain_control = true", "line 1: recipe.gain_control needs core.adc_bits"},
             {"core.input_bits = 4\nrecipe.weight_slices = 2",
              "line 2: recipe.weight_slices needs core.weight_bits"},
             {"recipe.stochastic_rounding = 'all'",
              "line 1: recipe.stochastic_rounding needs core.input_bits or"},
             {"mesh.phase_bits = 8", "line 1: mesh.phase_bits is not an effect of the crossbar core"},
             {"extends = 'ring'",
              "line 1: extends: 'ring' is neither a file nor a hardware preset; the presets are"},
             {"version = 2\nnovelty = 1", "line 1 has format version 2"}}) {
    EXPECT_THAT([&written = text] { parse(written); }, rejects("chip.toml, " + message));
  }
}

TEST(HardwareFile, OverridesTakeValuesOrWords) {
  const Hardware hardware =
      parse(example, {"core.adc_bits=6", "adc_bits = 7", "gain=.5", "hadamard=ALL", "attention=False",
                      "layers=h.0.*, h.1.*", "digital_layers=['a', 'b']", "library=x.so", "options=0x10"});
  EXPECT_EQ(hardware.core.adc_bits, 7);
  EXPECT_EQ(hardware.core.gain, 0.5);
  EXPECT_EQ(hardware.recipe.hadamard, Applied::all);
  EXPECT_FALSE(hardware.placement.attention);
  EXPECT_THAT(hardware.placement.layers, ElementsAre("h.0.*", "h.1.*"));
  EXPECT_THAT(hardware.placement.digital_layers, ElementsAre("a", "b"));
  EXPECT_EQ(hardware.driver.library, std::filesystem::current_path() / "x.so");
  EXPECT_EQ(hardware.driver.options, "0x10");
  for (const auto& [text, message] : Cases{{"block", "the form is KEY=VALUE"},
                                           {"blok=1", "unknown key 'blok'; did you mean 'block'?"},
                                           {"block=many", "core.block must be a whole number"},
                                           {"channel_spacing_nm=1", "say which of"}}) {
    EXPECT_THAT([&written = text] { parse(example, {written}); },
                rejects(fmt::format("--set {}: {}", text, message)));
  }
}

TEST(HardwareFile, ALaterLayerTakesDependentKeysAlong) {
  const Hardware without_adc = parse(example, {"adc_bits=none"});
  EXPECT_FALSE(without_adc.core.adc_bits);
  EXPECT_EQ(without_adc.noise.readout_lsb, 0);
  EXPECT_FALSE(parse(lit, {"laser_mw=none"}).devices.link.laser_mw);

  const Hardware rings = parse(lit, {"kind=microring"});
  EXPECT_EQ(rings.devices.crossbar.operand_noise, 0);
  EXPECT_EQ(rings.devices.link.laser_mw, 10);
  EXPECT_THAT([] { parse(lit, {"operand_noise=0.02", "kind=microring"}); }, rejects("is not an effect"));
  EXPECT_THAT([] { parse(example, {"readout_lsb=1", "adc_bits=none"}); }, rejects("needs core.adc_bits"));
}

TEST(HardwareFile, AConflictNamesWhatCausedIt) {
  EXPECT_THAT([] { parse(lit + "[loss]\nother_db = 60"); },
              rejects("chip.toml, line 16: link.laser_mw: the link budget cannot close"));
  EXPECT_THAT([] { parse(lit, {"other_db=60", "reads=2"}); },
              rejects("--set other_db=60: loss.other_db conflicts with link.laser_mw (chip.toml, line 16)"));
}

TEST(HardwareFile, PathsStartAtTheFileThatNamesThem) {
  const Scratch scratch;
  scratch.write("base/dac.csv", "x;out\n1;0,9\n-1;-0,8\n");
  scratch.write("base/base.toml", R"(description = "The base"
    core = {kind = "custom", block = 16}
    custom.input = "dac.csv"
    driver.library = "../lib/chip.so")");
  const Hardware hardware =
      load_hardware(scratch.write("mine/chip.toml", "extends = '../base/base.toml'\ncore.block = 32"));
  EXPECT_EQ(hardware.core.block, 32);
  EXPECT_EQ(hardware.description, "");
  EXPECT_EQ(hardware.driver.library, scratch / "lib/chip.so");
  EXPECT_THAT(to_toml(hardware), ::testing::HasSubstr("input = [[-1.0, -0.8], [1.0, 0.9]]"));

  scratch.write("a.toml", "extends = './b.toml'");
  scratch.write("b.toml", "\nextends = 'mine/../a.toml'");
  EXPECT_THAT([&] { load_hardware(scratch / "a.toml"); }, rejects("a.toml extends itself"));
}

TEST(HardwareFile, CurvesAreCheckedOverTheirDomain) {
  const std::string custom = "[core]\nkind = 'custom'\ninput_bits = 4\n[custom]\n";
  EXPECT_NEAR(parse(custom + "weight = 'w * (1 + 0.1 * mismatch) + channel / 127'").custom.weight.bound, 2.5,
              0.01);
  for (const auto& [text, message] :
       Cases{{"input = 'x + w'", "input: unknown variable 'w' at column 5"},
             {"input = 'sqrt(x)'", "input: it is not a number at x = -1"},
             {"input = '1e-9 / (7 * x - 1)'", "input: it is infinite at x = 0.142857"},
             {"weight = 'w * (1 + step / 1000)'", "weight: it is "},
             {"readout = 'exp(z)'", "readout: it is infinite at z = 88"},
             {"readout_noise = '1 / x_norm'", "readout_noise: it is infinite at x_norm = 0"},
             {"readout_noise = -1", "readout_noise: a standard deviation cannot be negative"},
             {"readout = [[0, 1]]", "readout: a table has from 2 to"},
             {"readout = [[0, 1], [0, 2]]", "readout: the table has two points at 0"},
             {"readout = [[0, 1], [1, nan]]", "readout must be a formula, a list of"},
             {"input = [[0, 0], [255, 1]]", "input: the table's arguments must go from -1 to 1"},
             {"input = 'absent.csv'", "input: cannot read absent.csv"}}) {
    const std::string written = custom + text;
    EXPECT_THAT([&] { parse(written); }, rejects("chip.toml, line 5: custom." + message));
  }
}

}  // namespace
}  // namespace vitrail::photonic
