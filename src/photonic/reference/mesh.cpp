#include "photonic/reference/clements.h"
#include "photonic/reference/simulator.h"
#include "photonic/reference/svd.h"

namespace vitrail::photonic::reference {
namespace {

/// The tile's singular value decomposition in light: a mesh, a column of attenuators, and another mesh. Each
/// output is read against a local oscillator.
class MeshSimulator final : public Simulator {
 public:
  using Simulator::Simulator;

 private:
  /// The phase that a shifter gives when it is asked for `wanted`. Shifters are numbered as they are set.
  double set_shifter(double wanted) {
    double phase = wanted - (2 * pi * std::floor(wanted / (2 * pi)));
    if (const double spacing = phase_spacing(devices().mesh); spacing > 0) {
      phase = spacing * std::nearbyint(phase / spacing);
    }
    return phase + deviation(phase_variation(devices()), {shifters_++});
  }

  ClementsMesh set_mesh(const std::vector<double>& orthogonal) {
    ClementsMesh mesh = decompose_unitary({orthogonal.begin(), orthogonal.end()}, block());
    for (Interferometer& device : mesh.interferometers) {
      device.amplitude = std::exp(deviation(loss_variation(devices()), {shifters_}));
      device.outer = set_shifter(device.outer);
      device.inner = set_shifter(device.inner);
    }
    for (double& phase : mesh.output_phases) phase = set_shifter(phase);
    return mesh;
  }

  void tune() override {
    std::vector<double> matrix;
    for (int64_t i = 0; i < block() * block(); ++i) matrix.push_back(weight(i % block(), i / block()));
    const Svd svd = singular_value_decomposition(matrix, block());
    shifters_ = 0;
    first_ = set_mesh(svd.right);
    second_ = set_mesh(svd.left);
    // Light cannot be amplified here, so the receiver makes up for the largest singular value.
    largest_ = svd.values.front();
    attenuators_.clear();
    for (const double value : svd.values) {
      attenuators_.push_back(std::cos(set_shifter(std::acos(largest_ > 0 ? value / largest_ : 0))));
    }
  }

  std::vector<double> respond(std::span<const double> input) override {
    // Every path is equally long, so the link budget's loss applies to all alike.
    const double laser = flicker();
    std::vector<Field> fields;
    for (const double level : input) fields.emplace_back(level * std::sqrt(laser * detector_mw()));
    first_.propagate(fields);
    for (int64_t mode = 0; mode < block(); ++mode) fields[mode] *= attenuators_[mode];
    second_.propagate(fields);

    const double unit_mw = 2 * std::sqrt(detector_mw() * oscillator_mw());
    std::vector<double> sums;
    for (int64_t port = 0; port < used_columns(); ++port) {
      const double current = detect(mix(fields[port], std::sqrt(laser * oscillator_mw())));
      sums.push_back(convert(current / unit_mw * largest_, port));
    }
    return sums;
  }

  int64_t shifters_ = 0;
  ClementsMesh first_;
  std::vector<double> attenuators_;
  ClementsMesh second_;
  double largest_ = 0;
};

}  // namespace

std::unique_ptr<Reference> make_mesh(const Hardware& hardware, int64_t seed) {
  return std::make_unique<MeshSimulator>(hardware, seed);
}

}  // namespace vitrail::photonic::reference
