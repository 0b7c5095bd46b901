#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <new>

#include "cli/commands.h"
#include "cli/hardware_commands.h"
#include "cli/model_commands.h"
#include "support/error.h"
#include "train/options.h"

namespace vitrail {
namespace {

/// Adds a flag that collects its text in `given`. The library converts and checks it, as it does for every
/// caller.
void add_flag(CLI::App& command, const Setting& setting, const std::string& spelling, GivenSettings& given) {
  const auto collect = [&given, flag = setting.flag()](const auto& value) { given.push_back({flag, value}); };
  const std::string help(setting.help);
  if (std::holds_alternative<bool*>(setting.field)) {
    command.add_flag_callback(spelling, [collect] { collect(true); }, help);
    return;
  }
  if (std::holds_alternative<std::vector<std::string>*>(setting.field)) {
    CLI::Option* list =
        command.add_option_function<std::vector<std::string>>(spelling, collect, help)->type_name("PATH");
    // One value for each flag, so that MODEL may follow.
    if (setting.name == "set") list->type_name("KEY=VALUE")->allow_extra_args(false);
    return;
  }
  CLI::Option* option = command.add_option_function<std::string>(spelling, collect, help)->take_last();
  if (!setting.accepted.words.empty()) {
    option->type_name(fmt::format("{}", fmt::join(setting.accepted.words, "|")));
  } else if (setting.name == "hardware") {
    option->type_name("NAME|FILE.toml");
  } else if (!std::holds_alternative<std::string*>(setting.field)) {
    option->type_name(std::holds_alternative<double*>(setting.field) ? "X" : "N");
  }
  if (const auto value = setting.value()) {
    const auto* text = std::get_if<std::string>(&*value);
    option->description(fmt::format("{} (default: {})", help, text != nullptr ? *text : to_string(*value)));
  }
}

struct Command {
  const char* name;
  const char* summary;
  const char* example;
  int (*run)(const Invocation&);
  bool takes_model_first = true;  ///< As MODEL, in place of --model.
};

template <class Options>
CLI::App* add_command(CLI::App& program, const Command& command, Invocation& invocation, int& status) {
  CLI::App* parser = program.add_subcommand(command.name, command.summary);
  Options defaults;
  for (const Setting& setting : table_of(defaults)) {
    const bool is_positional = command.takes_model_first && setting.name == "model";
    add_flag(*parser, setting, is_positional ? "MODEL" : setting.flag(), invocation.settings);
  }
  parser->add_flag("--json", invocation.json, "Print the result as one JSON object");
  parser->footer(fmt::format("Example:\n  {}", command.example));
  parser->callback([&invocation, &status, run = command.run] { status = run(invocation); });
  return parser;
}

void add_run_and_explain(CLI::App& program, Invocation& invocation, int& status) {
  CLI::App* run =
      add_command<RunModelOptions>(program,
                                   {"run", "Run an ONNX model on .npy files",
                                    "vitrail run model.onnx --input image=cat.npy --out results", run_model},
                                   invocation, status);
  CLI::App* explain = add_command<ExplainOptions>(
      program,
      {"explain", "Show how an ONNX model, or a GPT's training step, is tiled, fused and scheduled",
       "vitrail explain model.onnx --size batch=16\n  vitrail explain small --batch 8 --precision bf16 "
       "--measure",
       run_explain},
      invocation, status);
  explain
      ->add_option("--html", invocation.html_file,
                   "Measure, and also write a page with the graph, tiles, roofline and timeline")
      ->type_name("FILE");
  ExplainModelOptions defaults;
  for (const Setting& setting : table_of(defaults)) {
    if (setting.name != "model" && explain->get_option_no_throw(setting.flag()) == nullptr)
      add_flag(*explain, setting, setting.flag(), invocation.settings);
  }
  explain->get_option("MODEL")->description(
      "An ONNX file, a preset (tiny, small, gpt2), a run directory or its model folder (default: tiny)");
  explain->get_option("--size")->type_name("NAME=N");
  for (CLI::App* command : {run, explain}) command->get_option("--input")->type_name("NAME=FILE.npy");
}

int run_command_line(int argc, const char* const* argv) {
  CLI::App program(
      "Vitrail compiles neural networks into tile programs, and trains language models with them.",
      "vitrail");
  program.set_version_flag("--version", "vitrail " VITRAIL_VERSION);
  program.footer(
      "Example:\n  vitrail train --data corpus.txt --out run\n  vitrail generate run --prompt 'Once'");
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(32);

  Invocation invocation;
  int status = exit_done;
  CLI::App* train = add_command<TrainOptions>(
      program,
      {"train", "Train a GPT on text. The same command resumes a run that was stopped",
       "vitrail train --data corpus.txt --out run --model small --steps 5000", run_train, false},
      invocation, status);
  train
      ->add_option("--config", invocation.config_file,
                   "Settings in TOML, named as the flags, which override them")
      ->type_name("FILE");
  train->add_flag("--quiet", invocation.quiet, "Show warnings and errors only");
  add_command<GenerateOptions>(program,
                               {"generate", "Continue a prompt with a trained model",
                                "vitrail generate run --prompt 'Once upon a time' --top-p 0.9", run_generate},
                               invocation, status);
  add_command<EvaluateOptions>(program,
                               {"eval", "Measure a trained model's loss and perplexity on text",
                                "vitrail eval run --data held_out.txt", run_eval},
                               invocation, status);
  add_run_and_explain(program, invocation, status);
  add_hardware_commands(program);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    reject("{}; see --help", error.what());
  }
  if (program.get_subcommands().empty()) reject("a command is required; see --help");
  return status;
}

int report(std::string message, int status) {
  std::ranges::replace(message, '\n', ' ');  // A file's name may hold one.
  std::fprintf(stderr, "vitrail: error: %s\n", message.c_str());
  return status;
}

}  // namespace
}  // namespace vitrail

int main(int argc, char** argv) {
  try {
    return vitrail::run_command_line(argc, argv);
  } catch (const vitrail::UserError& error) {
    return vitrail::report(error.what(), vitrail::exit_bad_input);
  } catch (const std::bad_alloc&) {
    return vitrail::report("out of memory", vitrail::exit_failed);
  } catch (const std::exception& error) {
    return vitrail::report(error.what(), vitrail::exit_failed);
  }
}
