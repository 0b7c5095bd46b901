#include "cli/model_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "api/explain.h"
#include "api/health.h"
#include "api/session.h"
#include "cli/output_files.h"
#include "storage/json_file.h"
#include "storage/npy.h"
#include "support/numpy_types.h"
#include "support/stopwatch.h"
#include "train/resolve.h"

namespace vitrail {
namespace {

SettingTable rows(OnnxOptions& options, const SettingTable& own) {
  SettingTable table{
      {"model", &options.model, "An ONNX file"},
      {"input", &options.inputs, "An ONNX model's inputs; files without NAME= go by position"},
  };
  for (const SettingTable& part : {own, table_of(options.compute)})
    table.insert(table.end(), part.begin(), part.end());
  return table;
}

onnx::Model read_model(const OnnxOptions& options) {
  if (options.model.empty()) reject("MODEL is required: an ONNX file");
  return onnx::Model::read(options.model);
}

struct InputFiles {
  std::vector<HostTensor> positional;
  NamedArguments named;
};

/// Where a flag's value parts into a name and a path, either of which may itself hold '='.
std::size_t end_of_name(const onnx::Model& model, const std::string& text) {
  for (const onnx::Port& port : model.inputs()) {
    if (text.starts_with(port.name + '=')) return port.name.size();
  }
  std::error_code unknown;
  return std::filesystem::exists(text, unknown) ? std::string::npos : text.find('=');
}

InputFiles read_inputs(const onnx::Model& model, const std::vector<std::string>& texts) {
  InputFiles files;
  for (const std::string& text : texts) {
    if (const std::size_t end = end_of_name(model, text); end == std::string::npos) {
      files.positional.push_back(read_npy(text));
    } else {
      files.named.emplace_back(text.substr(0, end), read_npy(text.substr(end + 1)));
    }
  }
  return files;
}

std::map<std::string, int64_t> parse_sizes(const std::vector<std::string>& texts) {
  std::map<std::string, int64_t> sizes;
  for (const std::string& text : texts) {
    const std::size_t sign = text.rfind('=');
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + (sign + 1), end, sizes[text.substr(0, sign)]);
    if (sign == std::string::npos || error != std::errc() || stop != end)
      reject("--size must be NAME=N with a whole number, not \"{}\"", text);
  }
  return sizes;
}

}  // namespace

SettingTable table_of(RunModelOptions& options) {
  return rows(options.onnx,
              {{"out", &options.out, "The folder that gets one NAME.npy for each output"},
               {"seed", &options.seed, "Decides the hardware's noise", {0, most_seed}},
               {"health", &options.health, "Show each layer's noise, clipping and gain on the hardware"}});
}

SettingTable table_of(ExplainModelOptions& options) {
  return rows(options.onnx, {{"size", &options.sizes, "The size of an ONNX model's dynamic dimension"},
                             {"measure", &options.measure, "Show measured times"}});
}

bool names_onnx_model(const GivenSettings& settings) {
  return std::ranges::any_of(settings, [](const GivenSetting& given) {
    if (setting_name(given.name) != "model") return false;
    const Path path = std::get<std::string>(given.value);
    std::error_code unknown;
    return path.extension() == ".onnx" ||
           (path.has_extension() && std::filesystem::is_regular_file(path, unknown));
  });
}

int run_model(const Invocation& invocation) {
  const auto options = options_from<RunModelOptions>(invocation.settings);
  const onnx::Model model = read_model(options.onnx);
  if (options.out.empty()) reject("--out is required: the folder for the outputs");
  check_output_folder(options.out);
  InputFiles files = read_inputs(model, options.onnx.inputs);
  const Arguments arguments = match_arguments(model, std::move(files.positional), std::move(files.named));
  const Target target = resolve_target(options.onnx.compute, options.seed);
  const HealthReport health = options.health ? measure_health(model, target, arguments) : HealthReport();
  if (!health.empty() && !invocation.json) print_line(table_by_layer(health));

  const Stopwatch clock;
  const std::shared_ptr<const PlacedProgram> program = Session(model, target).program_for(arguments);
  const double compile_s = clock.seconds();
  const std::vector<HostTensor> outputs = program->run(arguments.tensors);
  const double run_s = clock.seconds() - compile_s;

  make_directory(options.out);
  const std::vector<std::string> file_names = output_file_names(model.outputs());
  Json written = Json::array();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    const std::string path = Path(options.out) / file_names[i];
    write_npy(path, outputs[i]);
    written.push_back({{"name", name},
                       {"file", path},
                       {"dtype", numpy_type(outputs[i].type()).name},
                       {"shape", outputs[i].shape()}});
    if (!invocation.json)
      print_line(fmt::format("{}: {}", path, describe(name, outputs[i].type(), outputs[i].shape())));
  }
  Json report{{"outputs", written}, {"compile_s", compile_s}, {"run_ms", 1e3 * run_s}};
  if (options.health) report["health"] = health;
  if (invocation.json) print_line(to_json_line(report));
  return exit_done;
}

int explain_model(const Invocation& invocation) {
  GivenSettings given = invocation.settings;
  for (GivenSetting& setting : given) setting.origin = "for an ONNX model";
  const auto options = options_from<ExplainModelOptions>(given);
  const onnx::Model model = read_model(options.onnx);
  InputFiles files = read_inputs(model, options.onnx.inputs);
  const Arguments arguments = example_arguments(model, std::move(files.positional), std::move(files.named),
                                                parse_sizes(options.sizes));

  const Stopwatch clock;
  Session session(model, resolve_target(options.onnx.compute, 0));
  session.program_for(arguments);
  const double compile_s = clock.seconds();
  const ModelExplanation explanation =
      explain(session, arguments, options.measure || !invocation.html_file.empty());
  write_page(invocation, Path(options.onnx.model).filename().string(), explanation.profile);
  print_line(invocation.json ? to_json_line({{"memory_bytes", explanation.memory_bytes},
                                             {"compile_s", compile_s},
                                             {"text", explanation.text}})
                             : explanation.text);
  return exit_done;
}

}  // namespace vitrail
