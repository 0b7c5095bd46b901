#include "photonic/file/schema.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <sstream>

#include "photonic/file/curve.h"
#include "photonic/file/keys.h"
#include "storage/measurements.h"
#include "support/text.h"

namespace vitrail::photonic {
namespace {

// Each in the order of its enumeration.
constexpr std::array<std::string_view, 6> kind_words{"crossbar", "weight-bank", "microring",
                                                     "mzi-mesh", "rns",         "custom"};
constexpr std::array<std::string_view, 3> scale_format_words{"fp32", "bf16", "power-of-two"};
constexpr std::array<std::string_view, 2> scaling_words{"block", "vector"};
constexpr std::array<std::string_view, 3> applied_words{"none", "gradients", "all"};

[[noreturn]] void refuse(const Json& value, std::string_view wanted) {
  if (value.is_null() || value.is_object()) reject(" must be {}", wanted);
  reject(" must be {}, not {:.60}", wanted,
         value.is_number_float() ? fmt::to_string(value.get<double>()) : toml_text(value));
}

bool is_word(const Json& value, std::string_view word) {
  return value.is_string() && canonical(value.get<std::string>()) == canonical(word);
}

template <class Number>
void read_number(Number& field, const Json& value, double least, double most) {
  const double number = value.is_number() ? value.get<double>() : NAN;
  const bool is_in_range = std::isfinite(number) && number >= least && number <= most;
  if constexpr (std::is_integral_v<Number>) {
    if (!is_in_range || number != std::floor(number) ||
        (value.is_number_float() && std::abs(number) > 0x1p53))
      refuse(value, fmt::format("a whole number from {:.0f} to {:.0f}", least, most));
  } else {
    if (!is_in_range) refuse(value, fmt::format("a number from {:g} to {:g}", least, most));
  }
  field = value.get<Number>();
}

template <class Number>
void read_number(std::optional<Number>& field, const Json& value, double least, double most) {
  read_number(field.emplace(), value, least, most);
}

void read_number(std::vector<int64_t>& field, const Json& value, double least, double most) {
  if (!value.is_array()) refuse(value, "a list of whole numbers, in brackets");
  field.clear();
  for (const Json& element : value) read_number(field.emplace_back(), element, least, most);
}

template <class Field>
Json json_of(const Field& field) {
  return field;
}

template <class Number>
Json json_of(const std::optional<Number>& field) {
  return field ? Json(*field) : Json();
}

/// "none" restores the default, which leaves the effect out. Keys are made for hardware that has its
/// defaults.
template <class Field>
Key number(std::string_view name, Field& field, double least, double most) {
  const auto set = [&field, least, most, absent = field](const Entry& entry) {
    if (is_word(entry.value, "none")) {
      field = absent;
    } else {
      read_number(field, entry.value, least, most);
    }
  };
  return {name, set, [&field] { return json_of(field); }};
}

Key power_of_two(std::string_view name, int64_t& field, double least, double most) {
  Key key = number(name, field, least, most);
  key.set = [&field, least, most, set = key.set](const Entry& entry) {
    set(entry);
    if (!std::has_single_bit(static_cast<std::uint64_t>(field)))
      refuse(entry.value, fmt::format("a power of two from {} to {}", least, most));
  };
  return key;
}

Key flag(std::string_view name, bool& field) {
  const auto set = [&field](const Entry& entry) {
    field = entry.value == true || is_word(entry.value, "true");
    if (!field && entry.value != false && !is_word(entry.value, "false"))
      refuse(entry.value, "true or false");
  };
  return {name, set, [&field] { return Json(field); }};
}

template <class Enumeration>
Key word(std::string_view name, Enumeration& field, std::span<const std::string_view> words) {
  const auto set = [&field, words](const Entry& entry) {
    const auto found = std::ranges::find_if(words, [&](auto word) { return is_word(entry.value, word); });
    if (found == words.end()) refuse(entry.value, fmt::format("one of {}", fmt::join(words, ", ")));
    field = static_cast<Enumeration>(found - words.begin());
  };
  return {name, set, [&field, words] { return Json(words[static_cast<std::size_t>(field)]); }};
}

std::string text_of(const Entry& entry) {
  if (entry.value.is_string()) return entry.value;
  if (!entry.typed) refuse(entry.value, "text in quotes");
  return *entry.typed;
}

Key text(std::string_view name, std::string& field) {
  return {name, [&field](const Entry& entry) { field = text_of(entry); },
          [&field] { return field.empty() ? Json() : Json(field); }};
}

Key path(std::string_view name, std::string& field) {
  Key key = text(name, field);
  key.set = [&field](const Entry& entry) {
    field = is_word(entry.value, "none") ? "" : text_of(entry);
    if (!field.empty()) field = std::filesystem::absolute(entry.folder / field).lexically_normal().string();
  };
  return key;
}

/// A list, or one text with commas between the patterns.
Key patterns(std::string_view name, std::vector<std::string>& field) {
  const auto set = [&field](const Entry& entry) {
    field.clear();
    if (entry.value.is_array()) {
      if (!std::ranges::all_of(entry.value, &Json::is_string))
        refuse(entry.value, "a list of texts in quotes");
      entry.value.get_to(field);
      return;
    }
    std::istringstream list(text_of(entry));
    for (std::string pattern; std::getline(list, pattern, ',');) field.emplace_back(trimmed(pattern));
  };
  return {name, set, [&field] { return Json(field); }};
}

bool is_point(const Json& value) {
  return value.is_array() && value.size() == 2 && std::ranges::all_of(value, [](const Json& number) {
           return number.is_number() && std::isfinite(number.get<double>());
         });
}

/// No formula ends as these names do.
bool names_table_file(const std::string& text) {
  const std::string extension = lower_case(Path(text).extension().string());
  return extension == ".csv" || extension == ".tsv" || extension == ".txt";
}

Curve read_curve(const Entry& entry, Signal signal) {
  const Json& value = entry.value;
  if (is_word(value, "none")) return {};
  if (value.is_number() && std::isfinite(value.get<double>())) return {value.dump()};
  Curve curve;
  if (value.is_string() && names_table_file(value)) {
    try {
      curve.table = read_function(entry.folder / value.get<std::string>(), name_of(signal));
    } catch (const UserError& error) {
      reject(": {}", error.what());
    }
  } else if (value.is_string()) {
    curve.formula = value;
  } else if (value.is_array() && std::ranges::all_of(value, is_point)) {
    value.get_to(curve.table);
  }
  if (!curve.is_given()) refuse(value, "a formula, a list of [argument, value] pairs or a CSV file's name");
  std::ranges::sort(curve.table);
  return curve;
}

Key curve(std::string_view name, Curve& field, Signal signal, const Hardware& hardware) {
  const auto set = [&field, signal, &hardware, is_noise = name.ends_with("_noise")](const Entry& entry) {
    field = read_curve(entry, signal);
    try {
      if (field.is_given()) check_curve(field, signal, is_noise, hardware);
    } catch (const UserError& error) {
      reject(": {}", error.what());
    }
  };
  const auto get = [&field] {
    if (!field.is_given()) return Json();
    return field.formula.empty() ? Json(field.table) : Json(field.formula);
  };
  return {name, set, get, {CoreKind::custom}};
}

Key needing(std::vector<std::string_view> needs, Key key) {
  key.needs = std::move(needs);
  return key;
}

}  // namespace

std::vector<Key> keys_of(Hardware& hardware) {
  auto& [name, description, core, noise, placement, recipe, devices, custom, driver] = hardware;
  std::vector<Key> keys{
      text("description", description),
      word("core.kind", core.kind, kind_words),
      number("core.block", core.block, 1, 4096),
      number("core.columns", core.columns, 1, 4096),
      number("core.input_bits", core.input_bits, 2, 16),
      number("core.weight_bits", core.weight_bits, 2, 16),
      number("core.adc_bits", core.adc_bits, 2, 24),
      number("core.gain", core.gain, 1e-6, 1e6),
      word("core.scale_format", core.scale_format, scale_format_words),
      needing({"core.adc_bits"}, number("noise.readout_lsb", noise.readout_lsb, 0, 1e6)),
      flag("placement.forward", placement.forward),
      flag("placement.input_gradient", placement.input_gradient),
      flag("placement.weight_gradient", placement.weight_gradient),
      flag("placement.attention", placement.attention),
      patterns("placement.layers", placement.layers),
      patterns("placement.digital_layers", placement.digital_layers),
      word("recipe.scaling", recipe.scaling, scaling_words),
      needing({"core.adc_bits"}, flag("recipe.gain_control", recipe.gain_control)),
      flag("recipe.chopping", recipe.chopping),
      number("recipe.max_gain", recipe.max_gain, 1, 1e6),
      needing({"core.input_bits", "core.weight_bits"},
              word("recipe.stochastic_rounding", recipe.stochastic_rounding, applied_words)),
      word("recipe.hadamard", recipe.hadamard, applied_words),
      power_of_two("recipe.hadamard_size", recipe.hadamard_size, 2, 256),
      number("recipe.reads", recipe.reads, 1, 16),
      needing({"core.input_bits"}, number("recipe.input_slices", recipe.input_slices, 1, 4)),
      needing({"core.weight_bits"}, number("recipe.weight_slices", recipe.weight_slices, 1, 4)),
      curve("custom.input", custom.input, Signal::input, hardware),
      curve("custom.input_noise", custom.input_noise, Signal::input, hardware),
      curve("custom.weight", custom.weight, Signal::weight, hardware),
      curve("custom.weight_noise", custom.weight_noise, Signal::weight, hardware),
      curve("custom.readout", custom.readout, Signal::reading, hardware),
      curve("custom.readout_noise", custom.readout_noise, Signal::reading, hardware),
      path("driver.library", driver.library),
      needing({"driver.library"}, text("driver.options", driver.options)),
  };
  for (const NumberKey& row : device_keys(devices)) {
    Key key =
        std::visit([&](auto* field) { return number(row.name, *field, row.least, row.most); }, row.field);
    key.kinds = row.kinds;
    const auto last_of_table = std::ranges::find(keys.rbegin(), keys.rend(), table_of(key.name),
                                                 [](const Key& other) { return table_of(other.name); });
    keys.insert(last_of_table == keys.rend() ? keys.end() : last_of_table.base(), std::move(key));
  }
  return keys;
}

std::string_view spelling_of(CoreKind kind) { return kind_words[static_cast<std::size_t>(kind)]; }

}  // namespace vitrail::photonic
