#pragma once

#include "ops/resize.h"

namespace vitrail {

enum class GridPadding : std::uint8_t { zeros, border, reflection };

struct GridSettings {
  Interpolation interpolation = Interpolation::linear;
  GridPadding padding = GridPadding::zeros;
  bool align_corners = false;  ///< Whether -1 and 1 are the centres of the corner elements, or their edges.
};

/// Samples `x` [batch, channels, positions...] at `grid` [batch, results..., coordinate], which gives
/// [batch, channels, results...]. Coordinates run from -1 to 1, and the first is along the last dimension.
Tensor grid_sample(const Tensor& x, const Tensor& grid, GridSettings settings = {});

/// The grid with `sizes` results that applies the matrices `theta` [batch, n, n + 1] to each coordinate.
Tensor affine_grid(const Tensor& theta, const Shape& sizes, bool align_corners);

}  // namespace vitrail
