#pragma once

#include "graph/scalar.h"
#include "photonic/hardware.h"

namespace vitrail::photonic {

/// What a curve of the `custom` core acts on.
enum class Signal : std::uint8_t { input, weight, reading };

/// Its variable: x, w or z.
std::string_view name_of(Signal signal);

/// What a formula may depend on. It is the position of an argument.
enum class CurveVariable : std::uint8_t {
  level,  ///< Of the signal: x, w or z.
  channel,
  port,
  step,
  mismatch,
  block,
  x_sum,
  w_sum,
  x_norm,
  w_norm,
};

/// A device's `mismatch`, and an input's noise, stay within this many standard deviations.
inline constexpr double most_deviations = 5;

/// The formula, with a `CurveVariable` for each argument.
Scalar expression_of(std::string_view formula, Signal signal);

/// Evaluates the curve over its domain and records its bound. Rejects it if it is not finite there, or makes
/// no sense as a transfer function or as noise. A reading's domain needs the operands' bounds.
void check_curve(Curve& curve, Signal signal, bool is_noise, const Hardware& hardware);

}  // namespace vitrail::photonic
