#include "train/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/error.h"
#include "support/spelling.h"

namespace vitrail {
namespace {

/// Stores one given value in a field of any type.
class Assignment {
 public:
  Assignment(const Accepted& accepted, const GivenSetting& given) : accepted_(accepted), given_(given) {}

  void operator()(bool* field) const { *field = exactly<bool>("true or false"); }
  void operator()(int64_t* field) const { *field = whole_number(); }
  void operator()(std::optional<int64_t>* field) const { *field = whole_number(); }
  void operator()(double* field) const { *field = number("a number"); }

  void operator()(std::string* field) const {
    const auto& text = exactly<std::string>("text");
    const auto& words = accepted_.words;
    if (!words.empty() && std::ranges::find(words, text) == words.end()) {
      refuse(fmt::format("{}", fmt::join(words, " or ")));
    }
    if (text.empty() && !accepted_.empty_text) refuse("a name or a path");
    *field = text;
  }

  void operator()(std::vector<std::string>* field) const {
    const auto* single = std::get_if<std::string>(&given_.value);
    *field =
        single != nullptr ? std::vector{*single} : exactly<std::vector<std::string>>("one or more paths");
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    reject("{}{}{} must be {}, not {}", given_.origin, given_.origin.empty() ? "" : ": ", given_.name,
           expected, to_string(given_.value));
  }

  template <class T>
  const T& exactly(std::string_view expected) const {
    if (!std::holds_alternative<T>(given_.value)) refuse(expected);
    return std::get<T>(given_.value);
  }

  double number(std::string_view kind) const {
    double value = 0;
    if (const auto* text = std::get_if<std::string>(&given_.value)) {
      const char* end = text->data() + text->size();
      const auto [stop, error] = std::from_chars(text->data(), end, value);
      if (error != std::errc() || stop != end) refuse(kind);
    } else if (const auto* whole = std::get_if<int64_t>(&given_.value)) {
      value = static_cast<double>(*whole);
    } else {
      value = exactly<double>(kind);
    }
    if (std::isnan(value) || value < accepted_.least || value > accepted_.most) {
      refuse(accepted_.most == Accepted{}.most
                 ? fmt::format("{} of {} or more", kind, accepted_.least)
                 : fmt::format("{} from {} to {}", kind, accepted_.least, accepted_.most));
    }
    return value;
  }

  /// Going through a double lets 1e4 stand for 10000. No table accepts more than a double holds exactly.
  int64_t whole_number() const {
    const double value = number("a whole number");
    if (value != std::floor(value)) refuse("a whole number");
    return static_cast<int64_t>(value);
  }

  const Accepted& accepted_;
  const GivenSetting& given_;
};

[[noreturn]] void reject_unknown(const SettingTable& table, const GivenSetting& given) {
  std::vector<std::string_view> known;
  for (const Setting& setting : table) known.push_back(setting.name);
  reject("{}{}unknown setting '{}'{}", given.origin, given.origin.empty() ? "" : ": ", given.name,
         suggest_spelling(setting_name(given.name), known));
}

}  // namespace

std::string Setting::flag() const {
  std::string spelling = fmt::format("--{}", name);
  std::ranges::replace(spelling, '_', '-');
  return spelling;
}

std::optional<SettingValue> Setting::value() const {
  return std::visit(
      []<class T>(const T* stored) -> std::optional<SettingValue> {
        if constexpr (requires { stored->empty(); }) {
          if (stored->empty()) return std::nullopt;
        }
        return *stored;
      },
      field);
}

std::string setting_name(std::string_view spelling) {
  std::string name(spelling.substr(spelling.starts_with("--") ? 2 : 0));
  std::ranges::replace(name, '-', '_');
  return name;
}

void assign(const SettingTable& table, const GivenSettings& given) {
  for (const GivenSetting& one : given) {
    const auto row = std::ranges::find(table, setting_name(one.name), &Setting::name);
    if (row == table.end()) reject_unknown(table, one);
    std::visit(Assignment(row->accepted, one), row->field);
  }
}

void check_values(const SettingTable& table) {
  for (const Setting& setting : table) {
    if (const auto value = setting.value()) assign(table, {{setting.flag(), *value}});
  }
}

std::string to_string(const SettingValue& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          return fmt::format("[{}]", fmt::join(held, ", "));
        } else if constexpr (std::is_same_v<T, std::string>) {
          return fmt::format("'{}'", held);
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

}  // namespace vitrail
