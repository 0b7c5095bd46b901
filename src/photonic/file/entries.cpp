#include "photonic/file/entries.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "photonic/file/presets.h"
#include "storage/text_file.h"
#include "support/text.h"

namespace vitrail::photonic {
namespace {

struct Source {
  std::string name;
  std::string text;
  std::optional<Path> file;  ///< Absolute, and without links.

  std::string label() const { return file ? name : "preset " + name; }
};

Source find_source(const std::string& name, const Path& folder) {
  std::vector<std::string_view> names;
  for (const Preset& preset : presets()) {
    if (canonical(preset.name) == canonical(name))
      return {std::string(preset.name), std::string(preset.text)};
    names.push_back(preset.name);
  }
  const Path path = folder / name;
  std::error_code unknown;
  if (name.find_first_of("./") == std::string::npos && !std::filesystem::is_regular_file(path, unknown)) {
    reject("'{}' is neither a file nor a hardware preset; the presets are {}", name, fmt::join(names, ", "));
  }
  std::string text = read_text(path);
  if (trimmed(text).empty()) reject("{} is empty", path.string());
  return {path.string(), std::move(text), std::filesystem::canonical(path)};
}

/// Dates, and tables in arrays, become null, which no key takes.
Json json_of(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* text = node.as_string()) return text->get();
  if (!node.is_array()) return nullptr;
  Json list = Json::array();
  for (const toml::node& element : *node.as_array()) list.push_back(json_of(element));
  return list;
}

void flatten(const toml::table& table, const std::string& prefix, std::vector<std::pair<int, Entry>>& lines) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + canonical(key.str());
    if (node.is_table() && !node.as_table()->empty()) {
      flatten(*node.as_table(), name + '.', lines);
    } else {
      lines.emplace_back(key.source().begin.line,
                         Entry{name, node.is_table() ? Json::object() : json_of(node)});
    }
  }
}

/// In the order of their lines.
std::vector<Entry> own_entries(std::string_view text, const std::string& label, const Path& folder) {
  std::vector<std::pair<int, Entry>> lines;
  try {
    flatten(toml::parse(text), "", lines);
  } catch (const toml::parse_error& error) {
    const auto line = error.source().begin.line;
    std::istringstream stream{std::string(text)};
    std::string content;
    for (unsigned number = 0; number < line; ++number) std::getline(stream, content);
    reject("{}, line {}: {} in {}", label, line, error.description(),
           to_json_line(trimmed(content).substr(0, 80)));
  }
  std::ranges::stable_sort(lines, {}, &std::pair<int, Entry>::first);
  std::vector<Entry> entries;
  for (auto& [line, entry] : lines) {
    entry.origin = fmt::format("{}, line {}", label, line);
    entry.folder = folder;
    if (std::ranges::count(entries, entry.key, &Entry::key) != 0)
      reject("{}: {} is set twice", entry.origin, entry.key);
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::optional<Entry> take(std::vector<Entry>& entries, std::string_view key) {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  if (found == entries.end()) return std::nullopt;
  Entry entry = std::move(*found);
  entries.erase(found);
  return entry;
}

Source base_of(const Entry& extends) {
  if (!extends.value.is_string())
    reject("{}: extends must name a preset or a file, in quotes", extends.origin);
  try {
    return find_source(extends.value, extends.folder);
  } catch (const UserError& error) {
    reject("{}: extends: {}", extends.origin, error.what());
  }
}

void append_layer(std::vector<Entry>& entries, std::vector<Entry> layer) {
  const int number = entries.empty() ? 0 : entries.back().layer + 1;
  for (Entry& entry : layer) entries.emplace_back(std::move(entry)).layer = number;
}

/// `readers` are the files that extend this one.
std::vector<Entry> with_bases(std::vector<Entry> own, std::vector<Path> readers) {
  if (const auto version = take(own, "version")) {
    check_format_version(version->origin,
                         version->value.is_number_integer() ? version->value.get<int64_t>() : 0,
                         hardware_format_version);
  }
  std::vector<Entry> entries;
  if (const auto extends = take(own, "extends")) {
    const Source base = base_of(*extends);
    const Path identity = base.file.value_or(base.name);
    if (std::ranges::count(readers, identity) != 0)
      reject("{}: extends: {} extends itself, directly or through other files", extends->origin, base.name);
    readers.push_back(identity);
    entries = with_bases(own_entries(base.text, base.label(), Path(base.name).parent_path()), readers);
    take(entries, "description");
  }
  append_layer(entries, std::move(own));
  return entries;
}

/// A TOML value, or else a word.
Json override_value(std::string_view text) {
  try {
    const toml::table table = toml::parse(fmt::format("value = {}", text));
    if (table.size() == 1) return json_of(*table.get("value"));
  } catch (const toml::parse_error&) {
    if (const auto number = parse_number(text)) return *number;
  }
  return text;
}

}  // namespace

Entries read_entries(const std::string& name_or_path) {
  const Source source = find_source(name_or_path, {});
  return {source.name, with_bases(own_entries(source.text, source.label(), Path(source.name).parent_path()),
                                  {source.file.value_or(source.name)})};
}

Entries parse_entries(std::string_view text, const std::string& origin) {
  return {origin, with_bases(own_entries(text, origin, Path(origin).parent_path()), {})};
}

void add_overrides(Entries& entries, const std::vector<std::string>& overrides) {
  std::vector<Entry> layer;
  for (const std::string_view text : overrides) {
    const std::size_t sign = text.find('=');
    if (sign == std::string_view::npos)
      reject("--set {}: the form is KEY=VALUE, such as core.adc_bits=8", text);
    const std::string_view value = trimmed(text.substr(sign + 1));
    layer.push_back({.key = canonical(text.substr(0, sign)),
                     .value = override_value(value),
                     .origin = fmt::format("--set {:.100}", text),
                     .typed = std::string(value)});
  }
  append_layer(entries.list, std::move(layer));
}

std::string canonical(std::string_view name) {
  std::string text = lower_case(trimmed(name));
  std::ranges::replace_if(text, [](char letter) { return letter == '-' || letter == ' '; }, '_');
  return text;
}

std::string toml_text(const Json& value) {
  if (value.is_array()) {
    std::vector<std::string> elements;
    for (const Json& element : value) elements.push_back(toml_text(element));
    return fmt::format("[{}]", fmt::join(elements, ", "));
  }
  if (!value.is_string()) return value.dump();  // toml++ would write 0.1 as 0.10000000000000001.
  std::ostringstream text;
  text << toml::toml_formatter(toml::value(value.get<std::string>()),
                               toml::format_flags::allow_unicode_strings);
  return text.str();
}

}  // namespace vitrail::photonic
