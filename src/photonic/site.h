#pragma once

#include "photonic/hardware.h"
#include "photonic/space.h"

namespace vitrail::photonic {

/// What one random number belongs to.
enum class Per : std::uint8_t { input, weight, reading };

/// One product while it is being rewritten.
struct Site {
  const Hardware& hardware;
  Space space;
  ProductKind kind;
  bool is_causal = false;  ///< Its depth runs along tokens, of which an input sees only the earlier ones.
  Scalar stream;           ///< A u64 that is new for each product and run.
  Scalar step;
  Scalar gain;
  bool keeps_readings = false;
  /// If it does, what reaches the ADC in each conversion, as a share of its range.
  std::vector<Scalar> readings;

  /// A u32. It depends on the stream, the name and the logical element, and on no tile or layout.
  Scalar random_bits(std::string_view name, Per per);
};

}  // namespace vitrail::photonic
