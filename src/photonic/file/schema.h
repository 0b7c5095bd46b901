#pragma once

#include "photonic/file/entries.h"
#include "photonic/hardware.h"

namespace vitrail::photonic {

/// One key of a hardware file, bound to its field.
struct Key {
  std::string_view name;
  /// Rejects a value of the wrong type or range. The message goes on from the key's name.
  std::function<void(const Entry&)> set;
  /// Null if the effect is absent.
  std::function<Json()> get;
  std::vector<CoreKind> kinds;          ///< The cores that have it; empty for all.
  std::vector<std::string_view> needs;  ///< Unless it has its default, one of these keys must have a value.

  bool applies_to(CoreKind kind) const { return kinds.empty() || std::ranges::count(kinds, kind) != 0; }
};

/// Every key, pointing into `hardware`. Those of one table are together, and a key follows those that it
/// needs.
std::vector<Key> keys_of(Hardware& hardware);

/// As a file spells it: "mzi-mesh".
std::string_view spelling_of(CoreKind kind);

}  // namespace vitrail::photonic
