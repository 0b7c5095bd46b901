#include "photonic/reference/simulator.h"
#include "photonic/residues.h"
#include "support/arithmetic.h"

namespace vitrail::photonic::reference {
namespace {

int64_t residue(int64_t value, int64_t modulus) { return value - (modulus * floor_div(value, modulus)); }

/// For each modulus m, light passes one phase shifter for each term, which turns it by the product of the
/// operands' residues times 2 pi / m. Whole turns vanish, so the phase is the sum's residue.
class RnsSimulator final : public Simulator {
 public:
  using Simulator::Simulator;

 private:
  int64_t read_residue(std::span<const double> input, int64_t port, int64_t modulus) {
    const auto encode = [&](double level, int64_t bits) {
      return residue(std::llround(level * largest_code(bits)), modulus);
    };
    const double step = 2 * pi / modulus;
    // Half of each beam goes to each quadrature.
    Field field =
        shifted(std::sqrt(detector_mw() / 2), deviation(phase_variation(devices()), {modulus, port}));
    for (int64_t channel = 0; channel < block(); ++channel) {
      field = shifted(field, step * encode(input[channel], *hardware().core.input_bits) *
                                 encode(weight(channel, port), *hardware().core.weight_bits));
    }
    const Field oscillator = std::sqrt(oscillator_mw() / 2);
    const double in_phase = detect(mix(field, oscillator));
    const double quadrature = detect(mix(field, shifted(oscillator, pi / 2)));
    const double steps = (std::atan2(quadrature, in_phase) / step) + noise(hardware().noise.readout_lsb);
    return residue(std::llround(steps), modulus);
  }

  std::vector<double> respond(std::span<const double> input) override {
    const std::vector<int64_t>& moduli = devices().rns.moduli;
    const int64_t range = residue_range(moduli);
    std::vector<double> sums;
    for (int64_t port = 0; port < used_columns(); ++port) {
      // The Chinese remainder theorem.
      int64_t sum = 0;
      for (const int64_t modulus : moduli) {
        sum = (sum + (read_residue(input, port, modulus) * residue_basis(moduli, modulus))) % range;
      }
      sums.push_back(static_cast<double>(2 * sum > range ? sum - range : sum) /
                     integer_unit(hardware().core));
    }
    return sums;
  }
};

}  // namespace

std::unique_ptr<Reference> make_rns(const Hardware& hardware, int64_t seed) {
  return std::make_unique<RnsSimulator>(hardware, seed);
}

}  // namespace vitrail::photonic::reference
