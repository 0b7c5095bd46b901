#include "train/progress_display.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "support/units.h"

namespace vitrail {
namespace {

constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_lines = 10;
constexpr int64_t smoothed_steps = 50;
constexpr int64_t shortest_bar = 5;
constexpr int64_t longest_bar = 30;
constexpr const char* erase_line = "\r\033[K";

bool can_redraw(std::FILE* stream) {
  const char* terminal = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

int64_t columns_of(std::FILE* stream) {
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string describe_speed(double tokens_per_s, const RunOutline& outline) {
  return fmt::format("{} tokens/s  {:.0f}% of peak", format_count(tokens_per_s),
                     100 * tokens_per_s / outline.peak_tokens_per_s);
}

}  // namespace

ProgressDisplay::ProgressDisplay(std::FILE* stream, bool quiet)
    : stream_(stream), is_quiet_(quiet), is_terminal_(can_redraw(stream)) {}

ProgressDisplay::~ProgressDisplay() { clear_bar(); }

TrainCallbacks ProgressDisplay::callbacks(StopRequest should_stop) {
  TrainCallbacks callbacks{.should_stop = std::move(should_stop),
                           .on_warning = [this](const std::string& line) { print_line("warning: " + line); }};
  if (!is_quiet_) {
    callbacks.on_start = [this](const RunOutline& outline) { show_start(outline); };
    callbacks.on_step = [this](const StepRecord& record) { show_step(record); };
    callbacks.on_health = [this](const HealthRecord& record) { show_health(record); };
  }
  return callbacks;
}

void ProgressDisplay::show_start(const RunOutline& outline) {
  outline_ = outline;
  print_line(outline.arithmetic);
  if (!outline.hardware.empty()) print_line("hardware: " + outline.hardware);
  print_line(fmt::format("{} parameters, {} training tokens, {} of memory",
                         format_count(static_cast<double>(outline.parameters)),
                         format_count(static_cast<double>(outline.training_tokens)),
                         format_bytes(static_cast<double>(outline.memory_bytes))));
  if (outline.resumed_from == outline.steps) {
    print_line("this run has already taken all its steps");
  } else if (outline.resumed_from > 0) {
    print_line(fmt::format("resuming from step {}", outline.resumed_from));
  }
}

void ProgressDisplay::show_step(const StepRecord& record) {
  // The first step pays for touching the memory, so the average forgets it at the second.
  const int64_t weight = std::clamp<int64_t>(record.step - outline_.resumed_from - 1, 1, smoothed_steps);
  step_seconds_ += ((record.step_ms / 1e3) - step_seconds_) / static_cast<double>(weight);

  const double interval = is_terminal_ ? seconds_between_bars : seconds_between_lines;
  if (!record.val_loss && since_shown_ && since_shown_->seconds() < interval) return;
  since_shown_.emplace();
  if (record.val_loss) {
    print_line(fmt::format("step {}  val_loss {:.4f}", figures(record), *record.val_loss));
  } else if (!is_terminal_) {
    print_line("step " + figures(record));
  }
  if (is_terminal_) draw_bar(record);
}

void ProgressDisplay::show_health(const HealthRecord& record) {
  if (!record.products.empty()) print_line("  worst on the hardware: " + describe_worst(record.products, 1));
}

void ProgressDisplay::show_result(const TrainResult& result) {
  if (is_quiet_) return;
  if (const auto& [step, products] = result.health; !products.empty())
    print_line(fmt::format("on the hardware, at step {}:\n{}", step, table_by_layer(products)));
  if (result.finished) {
    const std::string speed =
        result.tokens_per_s ? "  " + describe_speed(*result.tokens_per_s, outline_) : "";
    print_line(fmt::format("finished in {}  val_loss {:.4f}{}", format_duration(result.seconds),
                           result.last.val_loss.value(), speed));
    print_line("the model is in " + result.model);
  } else if (result.last.step > 0) {
    print_line(
        fmt::format("stopped and saved at step {}; the same command resumes the run", result.last.step));
  } else {
    print_line("stopped before the first step");
  }
}

std::string ProgressDisplay::figures(const StepRecord& record) const {
  const std::string steps = std::to_string(outline_.steps);
  return fmt::format("{:>{}}/{}  loss {:.4f}  {}  {} left", record.step, steps.size(), steps, record.loss,
                     describe_speed(static_cast<double>(outline_.tokens_per_step) / step_seconds_, outline_),
                     format_duration(static_cast<double>(outline_.steps - record.step) * step_seconds_));
}

void ProgressDisplay::draw_bar(const StepRecord& record) {
  const int64_t columns = columns_of(stream_) - 1;  // A line that wraps cannot be erased.
  std::string line = figures(record);
  // In steps of five, so that the bar keeps its length while the figures change theirs.
  const int64_t length =
      std::min((columns - std::ssize(line) - 3) / shortest_bar * shortest_bar, longest_bar);
  if (length >= shortest_bar) {
    line = fmt::format("[{:<{}}] {}", std::string(length * record.step / outline_.steps, '='), length, line);
  }
  write(erase_line + line.substr(0, columns));
  is_bar_drawn_ = true;
}

void ProgressDisplay::clear_bar() {
  if (std::exchange(is_bar_drawn_, false)) write(erase_line);
}

void ProgressDisplay::print_line(const std::string& line) {
  clear_bar();
  write(line + '\n');
}

void ProgressDisplay::write(const std::string& text) const {
  std::fputs(text.c_str(), stream_);
  std::fflush(stream_);
}

}  // namespace vitrail
