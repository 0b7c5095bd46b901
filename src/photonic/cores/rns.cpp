#include <cmath>
#include <numbers>

#include "photonic/cores/cores.h"
#include "photonic/cores/effects.h"
#include "photonic/residues.h"

// The sum is exact unless a residue is read one step off. That moves it by the modulus's element of the
// Chinese remainder basis, which is of the size of the whole range.

namespace vitrail::photonic {

Scalar read_rns(Block& block) {
  const Hardware& hardware = block.hardware();
  const std::vector<int64_t>& moduli = hardware.devices.rns.moduli;
  if (moduli.empty()) return block.convert({block.exact()});
  const Variation phases = phase_variation(hardware.devices);
  if (phases.is_absent() && residue_noise(hardware, moduli[0]) == 0) return block.exact();

  // One draw picks among all errors, each of which has a stretch of the 32-bit numbers.
  const auto unit = static_cast<double>(integer_unit(hardware.core));
  const Scalar draw = block.bits("residue", Per::reading);
  Scalar start = 0;
  std::vector<std::pair<Scalar, double>> stretches;
  for (const int64_t modulus : moduli) {
    const double noise = std::max(residue_noise(hardware, modulus) / std::sqrt(hardware.recipe.reads), 1e-6);
    const Scalar bias = scaled(modulus / (2 * std::numbers::pi),
                               deviation(block, phases, {Scalar::integer(modulus, DType::i64)}));
    for (const int side : {-1, 1}) {
      start = block.store(start + normal_cdf(((side * bias) - 0.5) / noise));
      stretches.emplace_back(block.store(cast(start * 0x1p32, DType::u32)),
                             side * residue_basis(moduli, modulus) / unit);
    }
  }
  Scalar error = 0;
  for (; !stretches.empty(); stretches.pop_back()) {
    error = select(less(draw, stretches.back().first), stretches.back().second, error);
  }
  const double range = residue_range(moduli) / unit;
  const Scalar sum = block.exact() + error;
  return sum - (range * round(sum * (1 / range)));
}

}  // namespace vitrail::photonic
