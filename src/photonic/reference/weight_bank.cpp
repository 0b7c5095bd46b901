#include "photonic/reference/simulator.h"

namespace vitrail::photonic::reference {
namespace {

/// A modulator shares each channel's light between two waveguides. A cell detects their difference, and its
/// converter passes a part of that current to the column.
class WeightBankSimulator final : public Simulator {
 public:
  using Simulator::Simulator;

 private:
  void tune() override {
    cells_.clear();
    for (int64_t port = 0; port < used_columns(); ++port) {
      for (int64_t channel = 0; channel < block(); ++channel) {
        cells_.push_back(weight(channel, port) * (1 + deviation(cell_variation(devices()), {channel, port})));
      }
    }
  }

  std::vector<double> respond(std::span<const double> input) override {
    const double cell_mw = detector_mw() / block();
    const double amplitude = std::sqrt(flicker() * cell_mw);
    std::vector<Powers> rails;
    for (const double level : input) {
      Field upper = amplitude;
      Field lower = 0;
      interfere(upper, lower, 0, std::acos(-level));
      rails.push_back({std::norm(upper), std::norm(lower)});
    }

    std::vector<double> sums;
    auto cell = cells_.begin();
    for (int64_t port = 0; port < used_columns(); ++port) {
      double current = 0;
      for (const Powers& light : rails) {
        current += *cell++ * (photocurrent(light.plus_mw) - photocurrent(light.minus_mw));
      }
      sums.push_back(convert(amplified(current) / cell_mw, port));
    }
    return sums;
  }

  std::vector<double> cells_;  ///< By port, then channel.
};

}  // namespace

std::unique_ptr<Reference> make_weight_bank(const Hardware& hardware, int64_t seed) {
  return std::make_unique<WeightBankSimulator>(hardware, seed);
}

}  // namespace vitrail::photonic::reference
