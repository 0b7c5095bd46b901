#pragma once

#include <unordered_map>

#include "ops/contraction.h"

namespace vitrail::photonic {

/// The axes of one product, with its depth cut into blocks. Formulas are written on all these axes, and
/// become tensors over those that they depend on.
///
/// A depth of several axes, such as a convolution's taps and channels, is cut where it must be: a block holds
/// as many whole runs of the inner axes as fit, and no parts of runs.
class Space {
 public:
  /// The terms of `product` are the three parts of `Factors`.
  Space(Graph& graph, const Compute& product, int64_t block, bool weight_is_constant);

  Graph& graph() const { return *graph_; }
  /// The product's, on these axes. They are zero in the padding.
  const Factors& factors() const { return factors_; }
  /// Whether a dot instruction will take the input as its vector, and the weight as its broadcast operand.
  bool input_is_vector() const { return input_is_vector_; }

  /// Whether each tile has one column, so that only the batch can fill a vector's lanes with readings.
  bool is_depthwise() const { return columns == 0 && batch != 0; }

  Mask batch = 0;    ///< Of both factors.
  Mask rows = 0;     ///< Of the input alone.
  Mask columns = 0;  ///< Of the weight alone.
  Mask blocks = 0;
  Mask channels = 0;  ///< Within a block.

  /// Gives the last channel axis this size, a power of two, or a smaller one if the padding would not fit in
  /// the block. It changes the axes, so it comes before any formula.
  void group_channels(int64_t size, int64_t block);
  int last_channel_axis() const { return static_cast<int>(std::bit_width(channels)) - 1; }

  const Index& extent(int axis) const { return extents_[axis]; }
  Index count(Mask axes) const;
  /// The row-major number of the point along these axes, one set after another.
  Index position(std::initializer_list<Mask> sets) const;
  /// Where a factor's load reads, at 0 along all other axes than these. Unlike a
  /// position, it does not depend on how the axes are split or padded.
  std::vector<Scalar> source_of(const Scalar& factor, Mask axes) const;
  /// The formula where the point along `axes` has that number.
  Scalar moved(const Scalar& formula, Mask axes, const Index& number) const;

  /// These add a node, in single precision, and return the read of it.
  Scalar store(const Scalar& formula);
  Scalar fold(Op op, const Scalar& formula, Mask over);
  /// Multiplies the formula, as a row along the last channel axis, by a square matrix.
  Scalar mix(const Scalar& formula, const Tensor& matrix);

  /// A tensor with one dimension for each set of axes, and the way back.
  Tensor flattened(const Scalar& formula, const std::vector<Mask>& sets);
  Scalar read_flattened(const Tensor& tensor, const std::vector<Mask>& sets) const;

  /// Sums over the blocks, into a tensor of the product's shape.
  Tensor total(const Scalar& formula);

 private:
  void cut_depth(int64_t block);
  /// The second of the two axes is a channel axis, and is padded with zeros.
  void split(int axis, int64_t inner);
  void choose_order(bool weight_is_constant);
  std::vector<int> in_order(Mask axes) const;
  Tensor add(const Scalar& formula, const std::vector<int>& kept, Op op, Mask over);

  Graph* graph_;
  Shape extents_;
  int rank_;
  Factors factors_;
  bool input_is_vector_ = false;
  std::unordered_map<Digest, Scalar> known_;
};

}  // namespace vitrail::photonic
