#include "photonic/reference/simulator.h"

namespace vitrail::photonic::reference {
namespace {

/// Each term has a wavelength. At a node, the two operands' fields meet in a coupler, and a balanced pair of
/// detectors adds up all wavelengths.
class CrossbarSimulator final : public Simulator {
 public:
  using Simulator::Simulator;

 private:
  std::vector<double> respond(std::span<const double> input) override {
    const Crossbar& nodes = devices().crossbar;
    const double amplitude = std::sqrt(flicker() * detector_mw() / (2 * block()));
    const auto modulate = [&](double level) {
      return Field(amplitude * level * (1 + noise(nodes.operand_noise)));
    };
    // One modulator serves a whole row of nodes, so they share its noise.
    std::vector<Field> row;
    for (const double level : input) row.push_back(modulate(level));

    std::vector<double> sums;
    for (int64_t port = 0; port < used_columns(); ++port) {
      const double bias = deviation(phase_variation(devices()), {port});
      const double coupler_error = deviation(coupler_variation(devices()), {port});
      Powers light;
      for (int64_t channel = 0; channel < block(); ++channel) {
        const double off_centre_nm = (channel - ((block() - 1) / 2.0)) * nodes.channel_spacing_nm;
        const double angle = (pi / 4 * (1 + (nodes.dispersion_per_nm * off_centre_nm))) + coupler_error;
        const Powers term = mix(shifted(row[channel], bias + noise(nodes.phase_noise_rad)),
                                modulate(weight(channel, port)), angle);
        light.plus_mw += term.plus_mw;
        light.minus_mw += term.minus_mw;
      }
      sums.push_back(
          convert(detect(light) * (1 + noise(nodes.output_noise)) * block() / detector_mw(), port));
    }
    return sums;
  }
};

}  // namespace

std::unique_ptr<Reference> make_crossbar(const Hardware& hardware, int64_t seed) {
  return std::make_unique<CrossbarSimulator>(hardware, seed);
}

}  // namespace vitrail::photonic::reference
