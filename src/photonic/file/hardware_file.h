#pragma once

#include "photonic/hardware.h"

namespace vitrail::photonic {

/// Reads a preset or a TOML file, and then applies each "table.key=value" of `overrides`. Rejects what is
/// wrong, naming the key and its line.
Hardware load_hardware(const std::string& name_or_path, const std::vector<std::string>& overrides = {});

/// The same for a file's text. `origin` names it in messages, and relative paths start in its folder.
Hardware parse_hardware(std::string_view text, const std::string& origin,
                        const std::vector<std::string>& overrides = {});

enum class Defaults : std::uint8_t { omitted, shown };

/// A file that stands alone, and reads back as the same hardware. Equal hardware gives equal text. Without
/// the defaults, a later release with more keys gives that text too.
std::string to_toml(const Hardware& hardware, Defaults defaults = Defaults::omitted);

}  // namespace vitrail::photonic
