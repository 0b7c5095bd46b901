#include "train/config_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "storage/json_file.h"
#include "support/error.h"
#include "train/run_layout.h"

namespace vitrail {
namespace {

constexpr std::string_view version_key = "format_version";
constexpr int64_t config_version = 1;

std::optional<SettingValue> value_of(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* text = node.as_string()) return text->get();
  if (!node.is_array()) return std::nullopt;
  std::vector<std::string> list;
  for (const toml::node& element : *node.as_array()) {
    if (!element.is_string()) return std::nullopt;
    list.push_back(element.as_string()->get());
  }
  return list;
}

toml::table parse_toml(const Path& path) {
  try {
    return toml::parse(read_file(path));
  } catch (const toml::parse_error& error) {
    reject("{}, line {}: {}", path.string(), error.source().begin.line, error.description());
  }
}

GivenSettings read_settings(const Path& path) {
  const toml::table table = parse_toml(path);
  if (table.contains(version_key)) {
    check_format_version(path, table[version_key].value_or<int64_t>(0), config_version);
  }
  GivenSettings settings;
  for (const auto& [key, node] : table) {
    if (key == version_key) continue;
    const std::string origin = fmt::format("{}, line {}", path.string(), key.source().begin.line);
    if (node.is_table()) reject("{}: settings stand at the top level, not under [{}]", origin, key.str());
    const auto value = value_of(node);
    if (!value) reject("{}: {} must be a number, text or a list of paths", origin, key.str());
    const std::string name = setting_name(key.str());
    if (std::ranges::any_of(settings, [&](const auto& other) { return setting_name(other.name) == name; })) {
      reject("{}: {} is set twice", origin, name);
    }
    settings.push_back({std::string(key.str()), *value, origin});
  }
  return settings;
}

const SettingValue* value_in(const GivenSettings& settings, std::string_view name) {
  const auto found =
      std::ranges::find(settings, name, [](const auto& one) { return setting_name(one.name); });
  return found == settings.end() ? nullptr : &found->value;
}

/// Whether `given` puts another value in the place of the file's.
bool replaces(const GivenSettings& given, const GivenSettings& from_file, std::string_view name) {
  const SettingValue* old_value = value_in(from_file, name);
  const SettingValue* new_value = value_in(given, name);
  return old_value != nullptr && new_value != nullptr && *old_value != *new_value;
}

/// Of two lists of "key=value", those of the first that the second does not override, and then the second.
std::vector<std::string> merged(std::vector<std::string> earlier, const std::vector<std::string>& later) {
  const auto key_of = [](const std::string& text) { return text.substr(0, text.find('=')); };
  std::erase_if(earlier,
                [&](const std::string& text) { return std::ranges::count(later, key_of(text), key_of) > 0; });
  earlier.insert(earlier.end(), later.begin(), later.end());
  return earlier;
}

void replace_lost_hardware(ComputeOptions& compute, const RunLayout& run) {
  const auto is_there = [](const Path& path) {
    std::error_code unreadable;
    return std::filesystem::exists(path, unreadable);
  };
  if (Path(compute.hardware).is_absolute() && !is_there(compute.hardware) && is_there(run.identity()) &&
      is_there(run.hardware())) {
    compute.hardware = run.hardware();
    compute.set.clear();
  }
}

std::string toml_text(const SettingValue& value) {
  std::ostringstream text;
  const auto write = [&](const toml::node& node) {
    text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  };
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
    toml::array array;
    array.insert(array.end(), list->begin(), list->end());
    write(array);
  } else if (const auto* word = std::get_if<std::string>(&value)) {
    write(toml::value(*word));
  } else {
    text << to_string(value);  // The library would write 0.1 as 0.10000000000000001.
  }
  return text.str();
}

}  // namespace

TrainOptions train_options(const std::optional<Path>& config_file, const GivenSettings& given) {
  const GivenSettings from_file = config_file ? read_settings(*config_file) : GivenSettings();
  auto options = options_from<TrainOptions>(from_file);
  if (config_file && config_file->filename() == RunLayout().config())
    replace_lost_hardware(options.compute, {config_file->parent_path()});
  if (replaces(given, from_file, "model")) options.model = {};
  if (replaces(given, from_file, "hardware")) options.compute.set.clear();
  const std::vector<std::string> set_in_file = std::exchange(options.compute.set, {});
  assign(table_of(options), given);
  options.compute.set = merged(set_in_file, options.compute.set);
  return options;
}

std::string config_text(TrainOptions options) {
  std::string text = fmt::format(
      "# Written by `vitrail train` each time it starts. `vitrail train --config` reads it back.\n{} = {}\n",
      version_key, config_version);
  for (const Setting& setting : table_of(options)) {
    if (const auto value = setting.value()) text += fmt::format("{} = {}\n", setting.name, toml_text(*value));
  }
  return text;
}

}  // namespace vitrail
