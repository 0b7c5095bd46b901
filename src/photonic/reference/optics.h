#pragma once

#include <complex>
#include <numbers>

namespace vitrail::photonic::reference {

/// Light in a waveguide. Its norm is its power in mW.
using Field = std::complex<double>;

inline constexpr double pi = std::numbers::pi;

inline Field shifted(Field field, double radians) { return field * std::polar(1.0, radians); }

/// A directional coupler, which moves a share of sin²(angle) of the power across.
inline void couple(Field& upper, Field& lower, double angle = pi / 4) {
  const double straight = std::cos(angle);
  const Field across(0, std::sin(angle));
  const Field entering = upper;
  upper = (straight * entering) + (across * lower);
  lower = (across * entering) + (straight * lower);
}

/// A Mach-Zehnder interferometer, with phase shifters on its upper input and its upper arm.
inline void interfere(Field& upper, Field& lower, double outer, double inner) {
  upper = shifted(upper, outer);
  couple(upper, lower);
  upper = shifted(upper, inner);
  couple(upper, lower);
}

/// The light on a balanced pair of detectors.
struct Powers {
  double plus_mw = 0;
  double minus_mw = 0;
};

/// Mixes two fields a quarter turn apart. At the usual angle, the powers differ by 2 Re(signal other*).
inline Powers mix(Field signal, Field other, double angle = pi / 4) {
  signal = shifted(signal, -pi / 2);
  couple(other, signal, angle);
  return {std::norm(other), std::norm(signal)};
}

}  // namespace vitrail::photonic::reference
