#pragma once

#include "graph/tensor.h"

namespace vitrail {

struct FourierSettings {
  bool inverse = false;  ///< Also divides by the length.
  /// The spectrum of a real signal has only its first length / 2 + 1 entries. The inverse is then real.
  bool one_sided = false;
};

/// The discrete Fourier transform along `dim`, of `x` cut or padded with zeros to `length`. The last
/// dimension has one entry for a real number, or two for a complex one. It is computed in f64, as matrix
/// products, and has the type of `x`. Rejects a length with a prime factor above 4096.
Tensor fourier_transform(const Tensor& x, int dim, int64_t length, FourierSettings settings = {});

/// Element i, in f64, is the sum over k of `coefficients[k]` times cos(2 pi k i / period).
Tensor cosine_window(Graph& graph, const Index& size, const Index& period,
                     const std::vector<double>& coefficients);

}  // namespace vitrail
