#pragma once

#include <CLI/CLI.hpp>

namespace vitrail {

/// Adds `vitrail hardware` and its commands.
void add_hardware_commands(CLI::App& program);

}  // namespace vitrail
