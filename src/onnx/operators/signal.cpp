#include <cmath>

#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "ops/fourier.h"
#include "ops/patches.h"

namespace vitrail::onnx {
namespace {

constexpr int64_t most_mel_weights = int64_t{1} << 26U;

Tensor signal_of(const Call& call) { return fixed_from(call, floats(call.input(0), 2), -1); }

Tensor transform(const Call& call) {
  const Tensor x = signal_of(call);
  const FourierSettings settings{call.flag("inverse"), call.flag("onesided")};
  const int64_t given_axis = call.has(2) ? call.integer(2) : -2;
  const int dim = call.opset < 20 ? axis_of(call, x, 1) : dimension(given_axis, x.rank());
  const Index own_length = settings.inverse && settings.one_sided ? (x.size(dim) - 1) * 2 : x.size(dim);
  return fourier_transform(x, dim, call.assume.fix(call.has(1) ? call.size(1) : own_length), settings);
}

Tensor short_time_transform(const Call& call) {
  const Tensor x = call.input(0).rank() == 2 ? unsqueezed(floats(call.input(0)), 2) : signal_of(call);
  const Index own_length = call.has(2) ? call.input(2, 1).size(0) : x.size(1);
  const int64_t length = call.assume.fix(call.has(3) ? call.size(3) : own_length);
  const int64_t step = call.integer(1);
  if (x.rank() != 3 || length < 1 || step < 1 || !call.assume.at_least(x.size(1), length))
    reject("{} has no frames of length {} and step {}", to_string(x.type()), length, step);
  Tensor frames = transpose(unfold(x, 1, length, step), {0, 1, 3, 2});
  if (call.has(2)) frames = frames * unsqueezed(conform(call, call.input(2), {length}), 1);
  return cast(fourier_transform(frames, 2, length, {.one_sided = call.flag("onesided", true)}), x.element());
}

Tensor window_of(const Call& call, const std::vector<double>& coefficients) {
  const Index size = call.size(0);
  if (!call.assume.at_least(size, 0)) reject("its size is negative");
  const Index period = call.assume.max(call.flag("periodic", true) ? size : size - 1, 1);
  return cast(cosine_window(call.graph, size, period, coefficients),
              call.element("output_datatype", DType::f32));
}

Tensor hamming_window(const Call& call) {
  const double alpha = call.opset < 29 ? 25.0 / 46 : call.real("alpha", 0.54F);
  const double beta = call.opset < 29 ? 21.0 / 46 : call.real("beta", 0.46F);
  return window_of(call, {alpha, -beta});
}

/// Triangles whose corners are evenly spaced in mels, and rounded down to bins.
Tensor mel_weights(const Call& call) {
  const int64_t bands = call.integer(0);
  const int64_t length = call.integer(1);
  const int64_t bins = (length / 2) + 1;
  if (bands < 1 || length < 0 || bins > most_mel_weights / bands)
    reject("it cannot make {} bands of {} bins", bands, bins);
  const double low = std::log1p(call.real(3) / 700);
  const double spacing = (std::log1p(call.real(4) / 700) - low) / static_cast<double>(bands + 2);
  const double bins_per_hertz = static_cast<double>(length + 1) / call.real(2);
  const auto corner = [&](int64_t number) {
    return std::floor(700 * std::expm1(low + (static_cast<double>(number) * spacing)) * bins_per_hertz);
  };
  const HostTensor weights(DType::f64, {bins, bands});
  for (int64_t band = 0; band < bands; ++band) {
    const double peak = corner(band + 1);
    const double rise = peak - corner(band);
    const double fall = corner(band + 2) - peak;
    for (int64_t bin = 0; bin < bins; ++bin) {
      const double distance = static_cast<double>(bin) - peak;
      weights.set((bin * bands) + band,
                  distance == 0 ? 1 : std::max(0.0, 1 - (std::abs(distance) / (distance < 0 ? rise : fall))));
    }
  }
  return cast(add_constant(call.graph, call.graph.label(), weights),
              call.element("output_datatype", DType::f32));
}

}  // namespace

OperatorRows signal_rows() {
  return {
      {"DFT", 17, transform},
      {"STFT", 17, short_time_transform},
      {"HannWindow", 17, [](const Call& call) { return window_of(call, {0.5, -0.5}); }},
      {"HammingWindow", 17, hamming_window},
      {"BlackmanWindow", 17, [](const Call& call) { return window_of(call, {0.42, -0.5, 0.08}); }},
      {"MelWeightMatrix", 17, mel_weights},
  };
}

}  // namespace vitrail::onnx
