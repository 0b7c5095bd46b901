#pragma once

#include "ops/window.h"

namespace vitrail {

/// Windows of `size` elements, `step` apart, along `dim`. A new last dimension runs through each.
Tensor unfold(const Tensor& x, int dim, const Index& size, int64_t step);
/// `input_size` is the size that `dim` had.
Tensor unfold_gradient(const Tensor& gradient, int dim, const Index& input_size, int64_t step);

/// From [..., channels, positions...] to [..., channels x taps, windows].
Tensor image_to_columns(const Tensor& x, const Shape& kernel, const Window& window = {});

/// The transpose of `image_to_columns`: it sums into an image of `sizes` positions.
Tensor columns_to_image(const Tensor& columns, const Shape& sizes, const Shape& kernel,
                        const Window& window = {});

/// How a channel index holds a position within a block.
enum class BlockOrder : std::uint8_t {
  block_major,    ///< [row, column, channel]: ONNX's DCR, and its SpaceToDepth.
  channel_major,  ///< [channel, row, column]: ONNX's CRD, and ATen's pixel shuffle.
};

/// From [..., channels x block x block, rows, columns] to [..., channels, rows x block, columns x block].
Tensor depth_to_space(const Tensor& x, int64_t block, BlockOrder order);
Tensor space_to_depth(const Tensor& x, int64_t block, BlockOrder order);

}  // namespace vitrail
