#pragma once

#include "graph/tensor.h"

namespace vitrail {

/// How a kernel slides over the last dimensions of a tensor. Each list has an entry for each of those
/// dimensions, or one entry for all, or none for the default.
struct Window {
  std::vector<int64_t> strides;    ///< By default 1.
  std::vector<int64_t> dilations;  ///< By default 1.
  Shape before;                    ///< Padding, by default 0.
  Shape after;
  /// Adds a last position at which the kernel overhangs the padding, unless it would start past the input.
  bool ceil_mode = false;
};

/// `window` with the padding that gives ceil(size / stride) positions for each of the `input` sizes. An odd
/// amount has its larger part after the input, unless `larger_before`.
Window with_same_padding(Window window, const Shape& input, const Shape& kernel, bool larger_before = false);

std::string to_string(const Window& window);

/// A window along one dimension.
struct WindowAxis {
  Index input;
  Index kernel;
  Index output;
  int64_t stride = 1;
  int64_t dilation = 1;
  Index before;
  Index after;

  /// The distance from the first tap to just past the last.
  Index reach() const { return ((kernel - 1) * dilation) + 1; }
  Index source(const Index& position, const Index& tap) const {
    return (position * stride) + (tap * dilation) - before;
  }
};

/// A window over the last dimensions of a tensor.
struct Sliding {
  Shape leading;  ///< The sizes of the dimensions that the window does not slide over.
  std::vector<WindowAxis> axes;

  int rank() const { return static_cast<int>(axes.size()); }
  /// One member of each axis, as in `each(&WindowAxis::output)`.
  Shape each(Index WindowAxis::* member) const;
  Shape input_shape() const { return join(leading, each(&WindowAxis::input)); }
  Shape output_shape() const { return join(leading, each(&WindowAxis::output)); }

  /// `position` with its last indices moved to the input element that the first of `taps` read there.
  Axes source(Axes position, const Axes& taps) const;
  /// The conditions under which the last indices of `source` are not in the padding.
  std::vector<Index> inside(const Axes& source) const;
};

/// Rejects lists of the wrong length, steps below 1, and a kernel that is larger than the padded input.
Sliding slide(const Shape& shape, const Shape& kernel, const Window& window);

/// For a window whose output has the shape `output`, which may be any.
Sliding slide_onto(const Shape& shape, const Shape& kernel, const Window& window, const Shape& output);

/// The shape whose last dimensions, with `extra` (a list like the window's) removed from their ends, are just
/// large enough for `output`.
Shape shape_before_sliding(const Shape& output, const Shape& kernel, const Window& window,
                           const Shape& extra);

/// The term of one tap at one `position` of a window's output, which is zero unless `valid` holds. `taps`
/// ends with the further reduction axes.
using TapTerm =
    std::function<Scalar(const Axes& position, const Axes& taps, const std::vector<Index>& valid)>;

/// As `sum_over`.
using Summation =
    std::function<Tensor(Graph&, const Shape& shape, const Shape& reduced, const TermFunction&)>;

/// The transpose of sliding: each input element is the sum of `term` over the positions and taps that read
/// it, and over the axes `reduced`. Taps that a stride passes over cost nothing.
Tensor sum_over_readers(Graph& graph, const Sliding& sliding, const Shape& reduced, const TapTerm& term,
                        const Summation& sum = sum_over);

}  // namespace vitrail
