#pragma once

#include "graph/bounds.h"
#include "ops/dimensions.h"

namespace vitrail::attention_parts {

/// One token, as some axes give it.
struct Token {
  Index position;
  Index exists;    ///< Negative in the padding.
  Interval block;  ///< The positions of its block.
};

/// Tokens on one axis, or on two: the block, and the place in it.
class Tokens {
 public:
  explicit Tokens(Index count) : count_(std::move(count)), shape_{count_} {}
  Tokens(Index count, const Index& block)
      : count_(std::move(count)), shape_{ceil_div(count_, block), block} {}

  /// Small blocks let a causal mask skip more; large ones rescale the running sums less often.
  static Index block_size(const Index& count, int64_t depth_block) {
    const int64_t multiple = std::max<int64_t>(depth_block, 1);
    if (!count.is_constant()) return round_up(int64_t{64}, multiple);
    const int64_t all = std::max<int64_t>(count.constant_part(), 1);
    const int64_t blocks = ceil_div(all, all < 1024 ? 64 : 128);
    return std::min(all, round_up(round_up(ceil_div(all, blocks), 16), multiple));
  }

  const Index& count() const { return count_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  Axes axes_in(const Axes& i, int first) const { return take_first(drop_first(i, first), rank()); }
  Axes axes_of(const Index& position) const { return unravel(position, shape_); }

  /// Its axes begin at `i[first]`.
  Token at(const Axes& i, int first) const {
    if (rank() == 1) return {i[first], 0, {i[first], i[first]}};
    const Index start = i[first] * shape_[1];
    const Index position = start + i[first + 1];
    return {position, count_ - 1 - position, {start, start + shape_[1] - 1}};
  }

 private:
  Index count_;
  Shape shape_;
};

}  // namespace vitrail::attention_parts
