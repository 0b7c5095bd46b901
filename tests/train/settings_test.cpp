#include "storage/scratch.h"
#include "train/config_file.h"
#include "train/options.h"

namespace vitrail {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

auto giving(const std::string& name, const SettingValue& value) {
  return [=] { options_from<TrainOptions>({{name, value}}); };
}

TEST(Settings, EverySpellingAndNumberFormIsTaken) {
  const auto options = options_from<TrainOptions>({{"--micro-batch", "3"s},
                                                   {"steps", 1e4},
                                                   {"weight-decay", int64_t{0}},
                                                   {"lr", "3e-4"s},
                                                   {"data", "one.txt"s}});
  EXPECT_EQ(options.batch.micro_sequences, 3);
  EXPECT_EQ(options.steps, 10000);
  EXPECT_EQ(options.optimizer.weight_decay, 0);
  EXPECT_EQ(options.lr, 3e-4);
  EXPECT_THAT(options.data, ElementsAre("one.txt"));
}

TEST(Settings, ABadValueIsNamedWithWhatWouldDo) {
  EXPECT_THAT(giving("--steps", "0"s),
              rejects("--steps must be a whole number from 1 to 1000000000, not '0'"));
  EXPECT_THAT(giving("steps", 2.5), rejects("steps must be a whole number, not 2.5"));
  EXPECT_THAT(giving("steps", true), rejects("not true"));
  EXPECT_THAT(giving("--width", "99999999999999999999999"s), rejects("from 1 to 65536"));
  EXPECT_THAT(giving("--precision", "fp16"s), rejects("must be fp32 or bf16, not 'fp16'"));
  EXPECT_THAT(giving("out", int64_t{3}), rejects("must be text"));
  for (const char* text : {"nan", "inf", "-1", "0,001", "1e-3x", "1e999", ""}) {
    EXPECT_THAT(giving("--lr", std::string(text)), rejects("--lr must be a number")) << text;
  }
}

TEST(Settings, AnUnknownNameSuggestsANearOne) {
  EXPECT_THAT(giving("warm_up", 1.0), rejects("unknown setting 'warm_up'; did you mean 'warmup'?"));
  EXPECT_THAT(giving("zzz", 1.0), testing::ThrowsMessage<UserError>(testing::StrEq("unknown setting 'zzz'")));
}

TEST(Settings, OptionsFilledInByHandAreChecked) {
  EXPECT_NO_THROW(check_options(TrainOptions()));
  EXPECT_THAT([] { check_options(TrainOptions{.model = {.heads = 0}}); }, rejects("--heads must be"));
}

TEST(ConfigFile, EverySettingComesBack) {
  const Scratch scratch;
  TrainOptions written{
      .data = {"a \"quoted\" \\ name", "été\n.txt"},
      .out = "run",
      .model = {"small", 1, 2, 3, 4, 5},
      .batch = {6, 3},
      .lr = 1.0 / 3e7,
      .warmup = 0,
      .optimizer = {.weight_decay = 1e30},
      .seed = 9007199254740991,
      .compute = {
          .precision = "bf16", .threads = 7, .hardware = "rns", .set = {"placement.layers=[\"h.*\"]"}}};
  TrainOptions read = train_options(scratch.write("config.toml", config_text(written)), {});
  const SettingTable expected = table_of(written);
  const SettingTable found = table_of(read);
  for (std::size_t row = 0; row < expected.size(); ++row) {
    ASSERT_TRUE(expected[row].value()) << expected[row].name;
    EXPECT_EQ(found[row].value(), expected[row].value()) << expected[row].name;
  }
}

TEST(ConfigFile, FlagsOverrideItAndAnotherModelDropsItsShape) {
  const Scratch scratch;
  const Path file =
      scratch.write("config.toml", "\xef\xbb\xbfmodel = 'tiny'\r\nlayers = 2\r\nsteps = 7\r\nkeep = 9");
  const TrainOptions same = train_options(file, {{"--steps", "8"s}, {"--model", "tiny"s}});
  EXPECT_EQ(same.steps, 8);
  EXPECT_EQ(same.keep, 9);
  EXPECT_EQ(same.model.layers, 2);
  EXPECT_EQ(train_options(file, {{"--model", "small"s}}).model.layers, std::nullopt);
}

TEST(ConfigFile, OverridesOfTheHardwareMergeByKeyAndGoWithIt) {
  using Texts = std::vector<std::string>;
  const Scratch scratch;
  const Path file = scratch.write("config.toml", "hardware = 'rns'\nset = ['a=1', 'b=2']");
  EXPECT_EQ(train_options(file, {{"--set", Texts{"a=3"}}}).compute.set, (Texts{"b=2", "a=3"}));
  EXPECT_EQ(train_options(file, {{"--hardware", "rns"s}}).compute.set, (Texts{"a=1", "b=2"}));
  EXPECT_EQ(train_options(file, {{"--hardware", "none"s}}).compute.set, Texts());
}

TEST(ConfigFile, MistakesAreGivenALine) {
  const Scratch scratch;
  const auto reading = [&](const char* text) {
    return [path = scratch.write("config.toml", text)] { train_options(path, {}); };
  };
  EXPECT_THAT(reading("steps = 1\nlr = 0,1"), rejects("config.toml, line 2: "));
  EXPECT_THAT(reading("\n\nstep = 1"), rejects("line 3: unknown setting 'step'; did you mean 'steps'?"));
  EXPECT_THAT(reading("keep = 0"), rejects("line 1: keep must be"));
  EXPECT_THAT(reading("[train]\nsteps = 1"), rejects("not under [train]"));
  EXPECT_THAT(reading("data = [1]"), rejects("a list of paths"));
  EXPECT_THAT(reading("micro-batch = 1\nmicro_batch = 2"), rejects("micro_batch is set twice"));
  EXPECT_THAT(reading("format_version = 2\na_later_setting = 1"), rejects("upgrade Vitrail"));
}

}  // namespace
}  // namespace vitrail
