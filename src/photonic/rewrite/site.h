#pragma once

#include "photonic/hardware.h"
#include "photonic/rewrite/space.h"

namespace vitrail::photonic {

/// What one random number belongs to.
enum class Per : std::uint8_t { input, weight, reading };

/// The ADC's largest code, or 1 if there is none.
inline double largest_reading(const Core& core) {
  return static_cast<double>(largest_code(core.adc_bits.value_or(2)));
}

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
  /// If it does, the size of what reaches the ADC in each conversion, in its steps.
  std::vector<Scalar> readings;

  /// A u32. It depends on the stream, the name and the logical element, and on no tile or layout.
  Scalar random_bits(std::string_view name, Per per);
  /// The same for a whole block of an input vector, or with `Per::weight` of a column.
  Scalar vector_bits(Per per);
};

}  // namespace vitrail::photonic
