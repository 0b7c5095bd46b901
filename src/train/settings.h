#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "support/arithmetic.h"

namespace vitrail {

using SettingValue = std::variant<bool, int64_t, double, std::string, std::vector<std::string>>;

/// The values that a setting accepts: a closed range for a number, a list for a word (empty for any text).
struct Accepted {
  double least = 0;
  double most = std::numeric_limits<double>::max();
  std::vector<std::string_view> words;
  bool empty_text = true;
};

/// Whether a resumed run must keep a setting's value.
enum class OnResume : std::uint8_t { may_change, fixed };

/// One row of a command's table. Flags, keys in config.toml and Python keywords all come from these rows.
struct Setting {
  std::string_view name;  ///< "micro_batch", for the flag --micro-batch.
  /// Points into an options struct. An empty optional stands for a default that depends on other settings.
  std::variant<bool*, int64_t*, std::optional<int64_t>*, double*, std::string*, std::vector<std::string>*>
      field;
  std::string_view help;
  Accepted accepted;
  OnResume on_resume = OnResume::may_change;

  std::string flag() const;
  /// Nothing for an empty optional, text or list.
  std::optional<SettingValue> value() const;
};

using SettingTable = std::vector<Setting>;

/// A value as the user gave it. A number may still be text.
struct GivenSetting {
  std::string name;  ///< In any spelling: "--micro-batch", "micro-batch" or "micro_batch".
  SettingValue value;
  std::string origin;  ///< Starts a message about it, unless empty: "config.toml, line 3".
};

using GivenSettings = std::vector<GivenSetting>;

/// The name of the row that a spelling stands for.
std::string setting_name(std::string_view spelling);

/// Stores the values in order. Rejects a wrong type, a value that is not accepted, and an unknown name, for
/// which it suggests the nearest.
void assign(const SettingTable& table, const GivenSettings& given);

/// Rejects a value that is not accepted. For options that a caller filled in without `assign`.
void check_values(const SettingTable& table);

/// For messages. Different numbers give different text.
std::string to_string(const SettingValue& value);

}  // namespace vitrail
