#pragma once

#include <optional>
#include <string>

#include "driver/profile.h"
#include "train/settings.h"

// Each command calls the library, prints the result and returns the exit status.

namespace vitrail {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

/// A parsed command line.
struct Invocation {
  GivenSettings settings;
  std::optional<std::string> config_file;
  std::string html_file;
  bool json = false;
  bool quiet = false;
};

/// To standard output.
void print_line(const std::string& line);

/// Does nothing without --html.
void write_page(const Invocation& invocation, std::string_view title, const Profile& profile);

int run_train(const Invocation& invocation);
int run_generate(const Invocation& invocation);
int run_eval(const Invocation& invocation);
int run_explain(const Invocation& invocation);

}  // namespace vitrail
