#pragma once

#include <variant>

#include "photonic/hardware.h"

namespace vitrail::photonic {

/// One numeric key of a hardware file.
struct NumberKey {
  std::string_view name;  ///< With its table and its unit: "link.laser_mw".
  std::variant<int64_t*, std::optional<int64_t>*, double*, std::optional<double>*, std::vector<int64_t>*>
      field;
  double least = 0;  ///< The physical range. Both ends belong to it.
  double most = 0;
  std::string_view help;
  std::vector<CoreKind> kinds;  ///< The cores that have this effect; empty for all.
};

/// The keys of `Devices`. The rows point into `devices`.
std::vector<NumberKey> device_keys(Devices& devices);

/// Values that are each in range, but do not work together.
struct Conflict {
  std::string key;  ///< The one to change first.
  std::string cause;
};

/// Such as a link budget that cannot close.
std::optional<Conflict> device_conflict(const Hardware& hardware);

}  // namespace vitrail::photonic
