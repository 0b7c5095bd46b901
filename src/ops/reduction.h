#pragma once

#include "graph/tensor.h"

// The reduced dimensions stay in each result, with size 1. An empty list reduces none.

namespace vitrail {

enum class Reduction : std::uint8_t { sum, mean, max, min, product, any, all, log_sum_exp };

/// The result has the type of `x`, except that `any` and `all` give booleans. NaN wins in an extreme, and
/// ties share its gradient. The mean of integers rounds towards zero.
Tensor reduce(const Tensor& x, Reduction kind, const std::vector<int>& dims);

/// The sum of all elements, with no dimensions.
Tensor sum(const Tensor& x);

/// `log_sum_exp` of floats whose maximum is 0 already. A result near 0 keeps its relative accuracy.
Tensor log_sum_exp_of_shifted(const Tensor& shifted, const std::vector<int>& dims);

/// The squared distances from the mean, summed and divided by their count less `correction`.
Tensor variance(const Tensor& x, const std::vector<int>& dims, double correction = 0);

/// The p-norm. For 0 it counts the elements that are not zero, and for an infinity it is an extreme.
Tensor vector_norm(const Tensor& x, const std::vector<int>& dims, double p);

/// The i64 position of the `max` or `min` along `dim`. NaN wins. Of equal elements it is the first, unless
/// `last`.
Tensor arg_extreme(const Tensor& x, Reduction kind, int dim, bool last = false);

struct CumulativeSettings {
  bool exclusive = false;  ///< Leaves each element out of its own result.
  bool reverse = false;    ///< Starts from the end.
};

/// The running `sum`, `product`, `max` or `min` along `dim`, with the type and shape of `x`.
Tensor cumulative(const Tensor& x, Reduction kind, int dim, CumulativeSettings settings = {});

}  // namespace vitrail
