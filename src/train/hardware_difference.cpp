#include "train/hardware_difference.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <map>
#include <sstream>

#include "photonic/file/hardware_file.h"

namespace vitrail {
namespace {

/// The text of each value, by its dotted key.
using Values = std::map<std::string, std::string>;

void collect(const toml::table& table, const std::string& prefix, Values& values) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    if (const toml::table* inner = node.as_table()) {
      collect(*inner, name + '.', values);
    } else {
      std::ostringstream text;
      text << toml::toml_formatter(node);
      values[name] =
          node.is_floating_point() ? fmt::format("{}", node.as_floating_point()->get()) : text.str();
    }
  }
}

/// Writing the hardware out again fills in the defaults, and gives equal values equal text.
Values values_of(const std::string& text) {
  photonic::Hardware hardware = photonic::parse_hardware(text, "the run's hardware");
  hardware.description.clear();
  Values values;
  collect(toml::parse(photonic::to_toml(hardware, photonic::Defaults::shown)), "", values);
  return values;
}

}  // namespace

std::optional<std::string> hardware_difference(const std::string& stored, const std::string& given) {
  if (stored == given) return std::nullopt;
  if (stored.empty()) return "it is digital, and takes no --hardware";
  if (given.empty()) return "it runs on hardware, and needs its --hardware";
  const Values old_values = values_of(stored);
  Values new_values = values_of(given);
  for (const auto& [key, value] : old_values) {
    const auto other = new_values.extract(key);
    if (other.empty()) return fmt::format("its hardware has {} = {}, which is now left out", key, value);
    if (other.mapped() != value)
      return fmt::format("its hardware has {} = {}, not {}", key, value, other.mapped());
  }
  if (new_values.empty()) return std::nullopt;
  return fmt::format("its hardware has no {}", new_values.begin()->first);
}

}  // namespace vitrail
