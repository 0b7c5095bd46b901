#pragma once

#include <nlohmann/json.hpp>

#include "storage/json_file.h"

// What hardware files and overrides say, before its meaning is looked at.

namespace vitrail::photonic {

inline constexpr int64_t hardware_format_version = 1;

struct Entry {
  std::string key;     ///< In lower case, with underscores: "core.adc_bits". An override may omit the table.
  Json value;          ///< An object only for a table without keys.
  std::string origin;  ///< "chip.toml, line 4" or "--set core.adc_bits=8".
  Path folder;         ///< Where a relative path starts.
  int layer = 0;       ///< A file's is above that of the file it extends, and the overrides' is the top.
  std::optional<std::string> typed;  ///< An override's text, for a key that takes text.
};

/// Later entries replace earlier ones.
struct Entries {
  std::string name;  ///< Of the preset or the file.
  std::vector<Entry> list;
};

Entries read_entries(const std::string& name_or_path);
Entries parse_entries(std::string_view text, const std::string& origin);
void add_overrides(Entries& entries, const std::vector<std::string>& overrides);

/// The parts of "core.block". A key at the top level has an empty table.
inline std::string_view leaf_of(std::string_view key) { return key.substr(key.find('.') + 1); }
inline std::string_view table_of(std::string_view key) {
  return leaf_of(key) == key ? std::string_view() : key.substr(0, key.find('.'));
}

/// The form in which keys and words are compared.
std::string canonical(std::string_view name);

/// A number, boolean, string or array on one line of TOML.
std::string toml_text(const Json& value);

}  // namespace vitrail::photonic
