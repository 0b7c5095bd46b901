#include "photonic/residues.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "photonic/link_budget.h"

namespace vitrail::photonic {

int64_t residue_range(const std::vector<int64_t>& moduli) {
  return std::accumulate(moduli.begin(), moduli.end(), int64_t{1}, std::multiplies());
}

int64_t residue_basis(const std::vector<int64_t>& moduli, int64_t modulus) {
  const int64_t others = residue_range(moduli) / modulus;
  int64_t basis = others;
  while (basis % modulus != 1) basis += others;
  return basis;
}

int64_t integer_unit(const Core& core) {
  return largest_code(*core.input_bits) * largest_code(*core.weight_bits);
}

double residue_noise(const Hardware& hardware, int64_t modulus) {
  const auto budget = link_budget(hardware);
  const double radians = budget ? std::hypot(budget->shot_ua, budget->thermal_ua) / budget->full_scale_ua : 0;
  return std::hypot(radians * modulus / (2 * std::numbers::pi), hardware.noise.readout_lsb);
}

double residue_error_rate(const Hardware& hardware) {
  double rate = 0;
  for (const int64_t modulus : hardware.devices.rns.moduli) {
    const double noise = residue_noise(hardware, modulus) / std::sqrt(hardware.recipe.reads);
    if (noise > 0) rate += (1 - rate) * std::erfc(0.5 / (noise * std::numbers::sqrt2));
  }
  return rate;
}

}  // namespace vitrail::photonic
