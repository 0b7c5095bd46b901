#pragma once

#include "ops/convolution.h"

// Operators that read images [batch, channels, positions...] at places that other tensors give.

namespace vitrail {

struct RegionSettings {
  int64_t rows = 1;  ///< Of the bins into which each region is cut.
  int64_t columns = 1;
  double scale = 1;  ///< From the regions' coordinates to the image's.
};

struct AlignSettings {
  /// Along each side of a bin. With 0 there is one for each element that the side spans, and a region that is
  /// over twice as large as the image fails the run.
  int64_t samples = 0;
  bool half_pixel =
      true;  ///< Otherwise coordinates name the elements' centres, and a region spans at least one.
  bool largest = false;  ///< Takes the largest weighted corner of any sample, in place of the samples' mean.
};

/// `regions` is [count, 4]: left, top, right and bottom. `images` is [count], and says which image each lies
/// in. The result is [count, channels, rows, columns], interpolated bilinearly.
Tensor align_regions(const Tensor& x, const Tensor& regions, const Tensor& images, RegionSettings bins,
                     AlignSettings settings);

/// The same with corners rounded to whole elements, and the maximum of each bin. An empty bin gives zero.
Tensor max_pool_regions(const Tensor& x, const Tensor& regions, const Tensor& images, RegionSettings bins);

/// A convolution whose taps are moved by `offsets` [batch, offset groups x taps x dimensions, positions...],
/// and scaled by `mask` [batch, offset groups x taps, positions...], which may be absent, as may `bias`.
Tensor deformable_convolution(const Tensor& x, const Tensor& weight, const Tensor& offsets,
                              const Tensor& mask, const Tensor& bias, const ConvolutionSettings& settings,
                              int64_t offset_groups);

}  // namespace vitrail
