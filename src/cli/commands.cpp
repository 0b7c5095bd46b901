#include "cli/commands.h"

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include "cli/model_commands.h"
#include "cli/stop_signals.h"
#include "report/explain_page.h"
#include "train/config_file.h"
#include "train/evaluate.h"
#include "train/progress_display.h"
#include "train/results_json.h"

namespace vitrail {
namespace {

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace

void print_line(const std::string& line) { print(line.ends_with('\n') ? line : line + '\n'); }

void write_page(const Invocation& invocation, std::string_view title, const Profile& profile) {
  if (!invocation.html_file.empty()) replace_file(invocation.html_file, explain_page(title, profile));
}

int run_train(const Invocation& invocation) {
  const TrainOptions options = train_options(invocation.config_file, invocation.settings);
  ProgressDisplay display(stderr, invocation.quiet);
  const TrainResult result = train(options, display.callbacks(defer_signals()));
  display.show_result(result);
  if (invocation.json) print_line(result_json(result));
  return result.finished ? exit_done : exit_failed;
}

int run_generate(const Invocation& invocation) {
  const auto options = options_from<GenerateOptions>(invocation.settings);
  if (invocation.json) {
    print_line(result_json(generate(options)));
  } else {
    generate(options, {.on_text = print});
    print("\n");
  }
  return exit_done;
}

int run_eval(const Invocation& invocation) {
  const Evaluation result = evaluate(options_from<EvaluateOptions>(invocation.settings)).value();
  if (invocation.json) {
    print_line(result_json(result));
    return exit_done;
  }
  const auto [loss, tokens] = result.score;
  if (!result.health.empty()) print_line(table_by_layer(result.health));
  print_line(fmt::format("loss {:.4f}  perplexity {:.4f}  tokens {}", loss, std::exp(loss), tokens));
  return exit_done;
}

int run_explain(const Invocation& invocation) {
  if (names_onnx_model(invocation.settings)) return explain_model(invocation);
  auto options = options_from<ExplainOptions>(invocation.settings);
  options.measure |= !invocation.html_file.empty();
  const Explanation explanation = explain(options);
  write_page(invocation, "One training step of " + options.model.source, explanation.profile);
  print_line(invocation.json ? result_json(explanation) : explanation.text);
  return exit_done;
}

}  // namespace vitrail
