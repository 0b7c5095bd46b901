#include "cli/hardware_commands.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "machine/machine.h"
#include "photonic/calibration/calibration.h"
#include "photonic/description.h"
#include "photonic/file/hardware_file.h"
#include "photonic/file/presets.h"
#include "photonic/file/schema.h"

namespace vitrail {
namespace {

struct Request {
  std::string hardware;
  std::vector<std::string> overrides;
  std::string csv;
  bool json = false;
};

void list(const Request& request) {
  Json rows = Json::array();
  std::string text;
  for (const photonic::Preset& preset : photonic::presets()) {
    const photonic::Hardware hardware = photonic::load_hardware(std::string(preset.name));
    const std::string_view kind = photonic::spelling_of(hardware.core.kind);
    rows.push_back({{"name", preset.name}, {"kind", kind}, {"description", hardware.description}});
    text += fmt::format("{:<13}{:<13}{}\n", preset.name, kind, hardware.description);
  }
  print_line(request.json ? to_json_line({{"presets", rows}}) : text);
}

void show(const Request& request) {
  const photonic::Hardware hardware = photonic::load_hardware(request.hardware, request.overrides);
  print_line(request.json ? to_json_line(describe_as_json(hardware)) : describe(hardware));
}

Json json_of(const Machine& machine) {
  Json dots = Json::array();
  for (const DotInstruction& dot : machine.dots) {
    dots.push_back({{"broadcast", name_of(dot.broadcast)},
                    {"vector", name_of(dot.vector)},
                    {"accumulator", name_of(dot.accumulator)},
                    {"group", dot.group}});
  }
  Json caches = Json::array();
  for (const MemoryLevel& cache : machine.caches) {
    caches.push_back({{"name", cache.name},
                      {"bytes", cache.bytes},
                      {"line_bytes", cache.line_bytes},
                      {"bytes_per_cycle", cache.bytes_per_cycle}});
  }
  return {{"name", machine.name},
          {"features", machine.features},
          {"workers", machine.workers},
          {"vector_bytes", machine.vector_bytes},
          {"vector_registers", machine.vector_registers},
          {"fma_units", machine.fma_units},
          {"fma_latency", machine.fma_latency},
          {"nominal_ghz", machine.nominal_ghz},
          {"dots", dots},
          {"caches", caches},
          {"memory_bytes_per_cycle", machine.memory_bytes_per_cycle}};
}

void probe(const Request& request) {
  const Machine machine = host_machine();
  print_line(request.json ? to_json_line(json_of(machine)) : to_string(machine));
}

Json json_of(const photonic::Calibration& calibration) {
  const photonic::Response& response = calibration.response;
  const auto or_null = [](const std::optional<double>& rail) { return rail ? Json(*rail) : Json(); };
  return {{"readings", calibration.readings},
          {"gain", response.gain},
          {"offset", response.offset},
          {"noise", std::sqrt(response.noise_floor)},
          {"noise_growth", response.noise_growth},
          {"noise_power", response.noise_power},
          {"step", response.step},
          {"lowest", or_null(response.lowest)},
          {"highest", or_null(response.highest)},
          {"clipped", calibration.clipped},
          {"warnings", calibration.warnings},
          {"toml", to_toml(calibration)}};
}

void calibrate(const Request& request) {
  const photonic::Calibration calibration =
      photonic::calibrate(request.csv, request.hardware, request.overrides);
  for (const std::string& warning : calibration.warnings)
    fmt::print(stderr, "vitrail: warning: {}\n", warning);
  print_line(request.json ? to_json_line(json_of(calibration)) : to_toml(calibration));
}

}  // namespace

void add_hardware_commands(CLI::App& program) {
  CLI::App* group = program.add_subcommand("hardware", "List, show and calibrate simulated processors");
  group->require_subcommand(0, 1)->footer("Example:\n  vitrail hardware show photonic");
  group->callback([group] {
    if (group->get_subcommands().empty()) reject("hardware needs one of list, show, probe and calibrate");
  });
  const auto request = std::make_shared<Request>();
  const auto add = [&](const char* name, const char* summary, const char* example,
                       void (*run)(const Request&)) {
    CLI::App* command = group->add_subcommand(name, summary);
    command->add_flag("--json", request->json, "Print the result as one JSON object");
    return command->footer(fmt::format("Example:\n  vitrail hardware {}", example))->callback([request, run] {
      run(*request);
    });
  };
  add("list", "List the presets", "list", list);
  CLI::App* showing = add("show", "Print every setting, with the link budget and the effective bits",
                          "show photonic --set link.laser_mw=200", show);
  showing->add_option("HARDWARE", request->hardware, "A preset or a TOML file")->required();
  add("probe", "Describe this computer's processor, as the compiler sees it", "probe --json", probe);

  CLI::App* fitting =
      add("calibrate", "Fit gain, offset and noise to a chip's readings, and print a hardware file",
          "calibrate readings.csv --block 64 --input-bits 8 --weight-bits 8 > chip.toml", calibrate);
  fitting->add_option("FILE", request->csv, "A CSV file with the columns expected and measured")->required();
  fitting->add_option("--base", request->hardware, "A preset or file that gives the block, bits and recipe")
      ->type_name("HARDWARE");
  for (const auto& [flag, help] : {std::pair{"block", "Terms in each sum (default: 128)"},
                                   {"input-bits", "Of the inputs' converters"},
                                   {"weight-bits", "Of the weights' converters"},
                                   {"adc-bits", "Of the ADC, if the readings do not show them"}}) {
    const auto set = [request, key = flag](const std::string& value) {
      request->overrides.push_back(fmt::format("core.{}={}", key, value));
    };
    fitting->add_option_function<std::string>(fmt::format("--{}", flag), set, help)->type_name("N");
  }
  for (CLI::App* command : {showing, fitting}) {
    command->add_option("--set", "Change one key, such as core.adc_bits=8")
        ->type_name("KEY=VALUE")
        ->take_all()
        ->each([request](const std::string& text) { request->overrides.push_back(text); });
  }
}

}  // namespace vitrail
