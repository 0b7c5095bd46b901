#pragma once

#include <array>
#include <string>
#include <vector>

namespace vitrail::photonic {

/// A function that a hardware file gives, as a formula or as a table. With neither, its effect is absent.
struct Curve {
  std::string formula;
  std::vector<std::array<double, 2>> table;  ///< Arguments, which rise, each with its value.
  double bound = 0;                          ///< The largest magnitude that `check_curve` met.

  bool is_given() const { return !formula.empty() || !table.empty(); }
};

/// The `custom` core. Each noise is the standard deviation of a Gaussian.
struct Custom {
  Curve input;
  Curve weight;
  Curve readout;
  Curve input_noise;
  Curve weight_noise;
  Curve readout_noise;
};

}  // namespace vitrail::photonic
